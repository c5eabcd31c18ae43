"""One module a method. Each has a line in `registry.METHODS`; docs/methods.md compares them with their papers."""
