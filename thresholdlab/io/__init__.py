"""A file or frame in, validated scores out; the decision record."""
