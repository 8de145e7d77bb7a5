"""Weighted PCAs of counts and of categories."""
