"""Which scans a study has, and how each is to be read."""
