"""Sentences as memory-mapped ids, and their packing into batches."""
