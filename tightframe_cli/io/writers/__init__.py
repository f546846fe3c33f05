"""A result in each format other than tightframe's own."""
