"""Screening for a yes/no outcome: what only it has, which is a cut-off, risks and scorecards."""
