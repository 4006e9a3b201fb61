"""The workflow: from a data set and a plan to a rule and its record, and on to new data."""
