"""Files as tools write them and people save them. Nothing here knows of corpora or roles."""
