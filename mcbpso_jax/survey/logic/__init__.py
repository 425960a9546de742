"""Rules applied to people: skip logic, the rows that a form is for, and outcomes given as rules."""
