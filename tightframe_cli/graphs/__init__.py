"""Neighbours, weights, Laplacians and the vertex order."""
