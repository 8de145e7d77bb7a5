"""Rows as sums of parts, with nothing negative."""
