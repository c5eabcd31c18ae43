"""Jobs over files that are not part of a study's own results."""
