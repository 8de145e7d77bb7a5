"""Rows, and one adapter for each kind of input."""
