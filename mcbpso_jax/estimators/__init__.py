"""Studies as scikit-learn estimators."""
