"""Files to interviews, and interviews to arrays. Training and serving share all of it."""
