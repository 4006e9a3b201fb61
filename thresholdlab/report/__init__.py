"""The report and the code that carry a decision out of the tool."""
