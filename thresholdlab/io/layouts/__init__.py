"""From cells to numbers, classes, dates and scores. Nothing here is guessed."""
