# Snakemake loads this by itself, and it overrides --profile: keep cores and resources out of it.
# An artefact's settings are in its path, it arrives by rename, and its record says whether it is whole.
# So Snakemake's own reasons to run a job again are turned off.
rerun-triggers: [mtime]
ignore-incomplete: true
