"""From a table to a fitted model and back."""
