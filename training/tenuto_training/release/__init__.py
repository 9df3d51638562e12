"""Deciding whether a version may serve, and moving the alias."""
