"""The tables and pages that users read."""
