"""Partition trees, as the tree paper defines them, and random ones."""
