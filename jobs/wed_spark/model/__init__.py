"""Texts to scores, without Spark."""
