"""Fitting models to labelled pairs, and comparing them with the baselines."""
