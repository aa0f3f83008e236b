# Snakemake loads this by itself, and it overrides --profile: keep cores and resources out of it.
# An artefact's settings are in its path, so only a missing or rebuilt input is a reason to run again.
rerun-triggers: [mtime]
rerun-incomplete: true
