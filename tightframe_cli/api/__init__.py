"""The library: every job on arrays, with its defaults. The commands call it too."""
