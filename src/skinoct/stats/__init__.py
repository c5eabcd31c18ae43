"""Statistics on tables with a row for each scan."""
