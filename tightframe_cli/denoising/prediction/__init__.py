"""Estimates where there is no reading, and error bars."""
