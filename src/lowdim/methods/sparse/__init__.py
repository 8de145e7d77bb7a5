"""Sparse codes and the dictionaries that make them sparse."""
