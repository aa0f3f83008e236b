"""Using the bundled workflow from any folder. As a program, this is Snakemake with a quicker start."""

import argparse
import runpy
import shutil
import sys
from pathlib import Path

from semaug.cli.process import tune
from semaug.errors import SemaugError
from semaug.files import workflow_folder


def snakemake_command(arguments: list[str]) -> list[str]:
    """`--profile slurm` means the bundled profile, unless this folder has its own."""
    folder = workflow_folder()
    _check_configfiles(arguments)
    words = [
        word
        for argument in arguments
        for word in (argument.split("=", 1) if argument.startswith("--profile=") else [argument])
    ]
    for i, word in enumerate(words[1:], 1):
        if words[i - 1] == "--profile" and word == "slurm" and not Path(word).exists():
            words[i] = str(folder / word)
    return [sys.executable, "-m", __name__, "--snakefile", str(folder / "Snakefile"), *words]


def _check_configfiles(arguments: list[str]) -> None:
    """Snakemake reads them before the Snakefile can, and its errors name no line."""
    parser = argparse.ArgumentParser("semaug run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[], type=Path)
    for path in parser.parse_known_args(arguments)[0].configfile:
        from semaug.settings.loading import read_config

        read_config(path)


def copy_profile() -> Path:
    profile = Path("slurm/config.yaml")
    if profile.exists():
        raise SemaugError(f"{profile} exists already, and is left as it is")
    profile.parent.mkdir(exist_ok=True)
    return shutil.copyfile(workflow_folder() / profile, profile)


if __name__ == "__main__":
    tune()
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
