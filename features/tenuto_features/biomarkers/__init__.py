"""Summaries of how each voice channel moves over an interview."""
