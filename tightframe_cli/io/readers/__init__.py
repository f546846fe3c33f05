"""Each format that users bring, opened as groups and matrices."""
