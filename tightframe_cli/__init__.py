"""Recover a signal from noisy or partial values on a point cloud or graph."""

__version__ = "0.1.0"
