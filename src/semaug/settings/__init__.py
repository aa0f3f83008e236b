"""What a user says: the typed config and its recipes."""
