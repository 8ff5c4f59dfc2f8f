"""Vector files to word tables."""
