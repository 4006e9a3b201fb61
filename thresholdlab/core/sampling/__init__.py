"""What a sample is worth when its cases are weighted or share subjects."""
