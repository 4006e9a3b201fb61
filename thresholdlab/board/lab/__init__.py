"""The lab's lessons, from a link to a board with its question and answer, for any host."""
