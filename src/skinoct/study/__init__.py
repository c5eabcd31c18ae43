"""A study: its inputs, its results folder, measuring it, reviewing it and exporting it."""
