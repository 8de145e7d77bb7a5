"""Moments, eigenproblems and principal axes."""
