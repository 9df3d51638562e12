"""An interview's words as vectors."""
