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
