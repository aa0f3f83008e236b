"""One stepping engine, and the two searches that drive it."""
