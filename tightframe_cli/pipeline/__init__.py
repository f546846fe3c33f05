"""Geometry → graph → frame → result: what is built, what is reused, and where columns are computed."""
