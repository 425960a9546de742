"""From a table, its codebooks and the options to a survey. `load.py` has the steps in order."""
