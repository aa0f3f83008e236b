"""Quality and diversity of text."""
