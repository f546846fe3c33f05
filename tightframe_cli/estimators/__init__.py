"""From noisy or partial values to an estimate: noise levels, shrinkage rules, and each method."""
