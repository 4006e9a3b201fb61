"""The sidebar, through which data comes in, and the questions that it raises."""
