"""Parseval frames behind one protocol."""
