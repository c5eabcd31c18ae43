"""One module a format, each imported when its format is first opened."""
