"""From files to a file: read, call the library, write."""
