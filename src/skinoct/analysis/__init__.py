"""Statistics and learning on tables of measurements, always with the subject as the unit. No files, no pages."""
