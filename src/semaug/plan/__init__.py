"""From a config to its jobs. Nothing up to here imports torch."""
