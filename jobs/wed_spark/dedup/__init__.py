"""A corpus of questions to groups of duplicates."""
