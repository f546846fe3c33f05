"""Reading users' files, and writing and reading our own."""
