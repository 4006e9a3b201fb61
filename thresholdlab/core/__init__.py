"""Arrays in, results out: no screens and no files."""
