"""What the Snakefile calls: building artefacts, resources, GPUs and Slurm."""
