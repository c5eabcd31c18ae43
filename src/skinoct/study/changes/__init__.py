"""The rules by which a study changes. Each function here changes a `State` that is about to be committed."""
