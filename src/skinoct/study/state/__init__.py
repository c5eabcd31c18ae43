"""What a study remembers, and the one file that holds it."""
