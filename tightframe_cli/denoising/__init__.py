"""Estimates of a signal from noisy or partial values."""
