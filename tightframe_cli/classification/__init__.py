"""Classes from a few labels: the tree paper's estimator, and the default."""
