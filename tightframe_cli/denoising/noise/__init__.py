"""What the noise is like: its level, how that varies, and outliers."""
