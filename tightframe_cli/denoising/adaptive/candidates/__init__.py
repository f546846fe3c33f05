"""The estimators that the default mixes."""
