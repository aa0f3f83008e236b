"""The typed description of each stage: all that it may read, and its key."""
