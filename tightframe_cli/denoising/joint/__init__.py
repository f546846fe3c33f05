"""Columns together: stations by times, and related columns without an order."""
