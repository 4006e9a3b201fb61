"""A file or frame in, a data set out."""
