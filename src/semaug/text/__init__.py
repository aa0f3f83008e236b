"""From raw text to ids and back. Nothing here imports torch."""
