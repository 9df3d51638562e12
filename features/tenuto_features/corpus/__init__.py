"""Reading corpora, checking them, and storing them in a workspace."""
