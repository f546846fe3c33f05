"""The command line: a file per command. NumPy is imported only once a command runs."""
