"""Sparse products and polynomials of a Laplacian. The speed work is here."""
