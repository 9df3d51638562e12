"""Care of stored data: erasing a person, and backing up and restoring a workspace."""
