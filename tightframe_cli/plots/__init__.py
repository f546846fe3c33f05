"""Pictures, drawn without a display. Sizes, colours and thresholds in this package were set by eye."""
