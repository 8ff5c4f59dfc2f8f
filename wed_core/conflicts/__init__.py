"""Differences that people see at once and similarity scores miss: number, negation, direction."""
