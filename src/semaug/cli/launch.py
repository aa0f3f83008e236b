"""The Snakemake command line behind `semaug run`."""

import sys
from pathlib import Path


def workflow_folder() -> Path:
    """A wheel carries the workflow inside the package. An editable install finds it at the root of the clone."""
    package = Path(__file__).resolve().parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def snakemake_command(arguments: list[str]) -> list[str]:
    """`--profile slurm` means the bundled profile, unless this folder has its own."""
    folder = workflow_folder()
    words = [
        word
        for argument in arguments
        for word in (argument.split("=", 1) if argument.startswith("--profile=") else [argument])
    ]
    for i, word in enumerate(words[1:], 1):
        if words[i - 1] == "--profile" and word == "slurm" and not Path(word).exists():
            words[i] = str(folder / word)
    return [sys.executable, "-m", "snakemake", "--snakefile", str(folder / "Snakefile"), *words]
