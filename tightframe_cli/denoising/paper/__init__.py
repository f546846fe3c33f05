"""The frame paper's estimator and its baselines, and thresholding on trees."""
