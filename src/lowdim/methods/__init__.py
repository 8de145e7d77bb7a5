"""The estimators, their base and their catalogue."""
