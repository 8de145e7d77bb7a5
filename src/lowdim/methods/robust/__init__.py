"""PCA that resists wrong rows or wrong cells."""
