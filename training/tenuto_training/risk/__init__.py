"""The voice-entropy classifier."""
