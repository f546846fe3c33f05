"""Scores, the oracle bound, test beds and the frame paper's experiment."""
