"""The pairs that the built-in models learn from."""
