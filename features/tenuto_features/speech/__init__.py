"""Recorded speech: whose it is, what is said, and how the voice measures."""
