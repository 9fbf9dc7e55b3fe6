"""Taking and writing lessons."""
