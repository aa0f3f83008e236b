"""Collecting the jobs of a plan."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.jobs.base import Job, Needs
from semaug.settings.config import Config


@dataclass(frozen=True)
class Builder:
    """Adds jobs to `jobs`, parents first, and fills in the fields that come straight from the config."""

    config: Config
    jobs: dict[Path, Job]

    def add(self, kind: type[Job], label: str, needs: Needs, **fields: Any) -> Path:
        config = self.config
        cache = config.shared_cache and str(Path(config.shared_cache).expanduser())
        if cache and not Path(cache).is_dir():
            raise SemaugError(f"config: shared_cache: {cache} is not a folder. Create it first.")
        common: dict[str, Any] = {
            "precision": config.precision,
            "device": config.device,
            "engine": config.engine,
            "cache": cache,
            "weights": config.data.weights,
        }
        job = kind(label=label, needs=needs, **{k: v for k, v in common.items() if k in kind.model_fields}, **fields)
        return self.jobs.setdefault(job.path, job).path

    def scatter(self, kind: type[Job], label: str, needs: Needs, count: int, **fields: Any) -> list[Path]:
        return [
            self.add(kind, f"{label}-{i + 1}of{count}", needs, index=i, count=count, **fields) for i in range(count)
        ]
