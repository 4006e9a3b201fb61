"""Whether a recorded decision still holds: on new labels, without any, and period by period."""
