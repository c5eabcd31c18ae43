"""Finding the skin's boundaries."""
