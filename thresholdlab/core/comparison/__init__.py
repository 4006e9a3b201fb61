"""Models, folds, held-out parts and segments side by side."""
