"""The typed config, and the plan of artefacts that follows from it. Nothing here imports torch."""
