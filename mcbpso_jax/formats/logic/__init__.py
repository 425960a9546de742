"""A scorecard as fields and formulas, which REDCap, XLSForm and the web form each spell in their own way."""
