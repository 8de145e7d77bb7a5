"""The comparison of methods, its figures and its page."""
