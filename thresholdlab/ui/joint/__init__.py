"""What the pages show when each label or segment has a threshold of its own."""
