"""Making, opening, migrating and restoring a study's record."""
