"""Neighbours, weights, Laplacians, vertex order and partition trees."""
