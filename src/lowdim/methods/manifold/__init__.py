"""Methods built on kernels, distances and neighbour graphs."""
