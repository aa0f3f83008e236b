"""Slurm's commands in one script, which acts as the one that it is named after. Jobs run at once, on this machine.

FATES lists what becomes of each job in turn: a state, `lost` before it ran, or `forgotten` after it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

command, arguments = Path(sys.argv[0]).name, sys.argv[1:]
calls, queue = Path("calls.jsonl"), Path("queue.txt")
with calls.open("a") as file:
    print(json.dumps({"command": command, "arguments": arguments, "conf": os.environ.get("SLURM_CONF")}), file=file)
number = sum(json.loads(line)["command"] == command for line in calls.read_text().splitlines())

if command == "sbatch":
    fate = os.environ["FATES"].split()[number - 1]
    if fate in ("COMPLETED", "forgotten"):
        script = arguments[-1].removeprefix("--wrap=")
        subprocess.run(script, shell=True, check=True, env=os.environ | {"SLURM_JOB_ID": "1"}, stdout=sys.stderr)
    with queue.open("a") as file:
        file.write(f"{number}|{fate}\n" if fate.isupper() else "")
    print(number)
elif command == "squeue":
    if number == 1:
        sys.exit("slurm_load_jobs error: Socket timed out on send/recv operation")
    print(queue.read_text(), end="")
elif command == "srun":
    step = arguments[next(i for i, word in enumerate(arguments) if not word.startswith("-")) :]
    os.execv(step[0], step)
elif command == "sinfo" and "--format=%G" in arguments:
    print("(null)\ngpu:a100-80gb:4(S:0-1),gpu:t4:2")
elif command == "scontrol":
    print("MinJobAge = 2 sec")
