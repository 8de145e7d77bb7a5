"""Distances, kernels, the neighbour search and graph, geodesics and landmarks."""
