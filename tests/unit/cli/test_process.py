"""What a command sets for its whole process."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import atexit, os
atexit.register(lambda: print(os.environ.get("GOMP_SPINCOUNT")))
from semaug.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "1000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "None")]
)
def test_commands_shorten_openmps_spinning_unless_the_user_has_chosen(given, spins):
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, "--help"], env=others | given, text=True)
    assert output.split()[-1] == spins


def test_commands_keep_few_of_onednns_kernels_unless_the_user_has_chosen():
    names = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"
    program = PROGRAM.replace('os.environ.get("GOMP_SPINCOUNT")', f"*map(os.environ.get, {names})")
    others = {name: value for name, value in os.environ.items() if name not in names}
    output = subprocess.check_output([sys.executable, "-c", program, "--help"], env=others | {names[1]: "9"}, text=True)
    assert output.split()[-2:] == ["256", "9"]


def test_run_passes_on_the_dashes_that_end_a_list():
    program = "import os; os.execv = lambda _, words: print(*words); from semaug.cli.main import main; main()"
    output = subprocess.check_output([sys.executable, "-c", program, "run", "--quiet", "rules", "--", "all"], text=True)
    assert output.split()[-4:] == ["--quiet", "rules", "--", "all"]
