"""The `plot` commands, from files to a picture."""
