"""Corpora and models from outside, known by their content."""
