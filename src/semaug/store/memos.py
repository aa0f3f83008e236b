"""Remembering what is slow to find out, so that planning stays quick."""

import json
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from semaug.files import read_json, write_json
from semaug.store.paths import STORE

SETTLED_SECONDS = 2  # a younger file could change again without its times showing it

Facts = dict[str, Any]


def remembered(kind: str, question: object, files: Iterable[Path], find: Callable[[], Facts]) -> Facts:
    """What `find` answered to `question`, for as long as `files` keep their sizes, times and inodes."""
    stats = [file.stat() for file in files]
    identity = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats]
    memo = STORE / kind / f"{xxh3_128_hexdigest(json.dumps([question, identity]).encode())}.json"
    with suppress(OSError, ValueError, TypeError):  # a damaged memo is made again
        return dict(read_json(memo))
    settled = all(time.time() - s.st_ctime > SETTLED_SECONDS for s in stats)
    facts = find()
    if settled:
        with suppress(OSError):  # a store that is only read remembers nothing
            write_json(memo, facts)
    return facts
