"""Texts to vectors, and vectors to their nearest. No Spark."""
