"""Look-alikes of prediction files that people have published, each with its right reading.

Only the format, the columns and how they relate are real. The rows are invented.
"""
