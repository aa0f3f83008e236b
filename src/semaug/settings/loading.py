"""Finding and reading the config."""

import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from semaug.errors import SemaugError
from semaug.files import workflow_folder
from semaug.settings.config import Config, parse_config
from semaug.settings.section import merged

CONFIG = Path("config.yaml")
MOST_BYTES, MOST_VALUES = 1 << 18, 100_000


def load_config(files: Sequence[Path], overrides: dict[str, Any]) -> Config:
    """`--configfile` replaces the folder's config.yaml, and `--config` is laid over either."""
    if files or CONFIG.exists():
        layers = [read_config(Path(file)) for file in files or [CONFIG]]
    elif "data" in overrides:
        layers = []
    else:
        print(f"semaug: there is no {CONFIG} here and no --configfile, so this is the demo.", file=sys.stderr)
        layers = [_demo()]
    values: dict[str, Any] = {}
    for layer in (*layers, overrides):
        values = merged(values, layer)
    return parse_config(values)


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases can make a small file endless, so its values are counted before any is built."""
        waiting = [node]
        for _ in range(MOST_VALUES):
            if not waiting:
                return super().construct_document(node)
            if isinstance(inner := waiting.pop(), yaml.CollectionNode):
                waiting += chain(*inner.value) if isinstance(inner, yaml.MappingNode) else inner.value
            if len(waiting) > MOST_VALUES:
                break
        raise yaml.YAMLError(f"with its aliases written out, it has more than {MOST_VALUES:,} values")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise SemaugError(f"{path} is no config: it has more than {MOST_BYTES:,} bytes")
        with path.open("rb") as file:
            values = yaml.load(file, _Loader)
    except RecursionError:
        raise SemaugError(f"{path} is nested too deeply") from None
    except OSError as error:
        raise SemaugError(f"{path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SemaugError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise SemaugError(f"{path} must hold keys and values, such as 'source: en'")
    return values


def _demo() -> dict[str, Any]:
    bundle = workflow_folder()
    values = read_config(bundle / CONFIG)
    data = values["data"]
    data |= {split: str(bundle / data[split]) for split in ("train", "valid", "mono")}
    data["test"] = {name: str(bundle / path) for name, path in data["test"].items()}
    return values
