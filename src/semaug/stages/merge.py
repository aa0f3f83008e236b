"""Joining shards into the synthetic corpus."""

import gzip
import shutil
from collections import Counter

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.experiment.jobs import Merge
from semaug.experiment.store import record
from semaug.stages.artefact import Results, Workspace

TABLE, TABLE_HEADER = "samples.tsv.gz", b"line\tsample\tlog_probability\n"


def corpus_files(prepared: Prepared) -> list[str]:
    return [*(f"train.{language}.gz" for language in prepared.languages), TABLE]


def merge_shards(job: Merge, space: Workspace) -> Results:
    corpus = space.out / "corpus"
    corpus.mkdir()
    (corpus / TABLE).write_bytes(gzip.compress(TABLE_HEADER, mtime=0))
    counts: Counter[str] = Counter()
    for shard in job.shards:
        made = record(shard)
        space.cost.add(made)
        space.cost.hardware, space.cost.threads = made["hardware"], made["threads"]
        counts.update(made["results"])
        Ragged.open(shard / "sources").append_to(space.out / "sources")
        for name in corpus_files(Prepared(job.prepared)):  # gzip files end to end are one gzip file
            with (shard / name).open("rb") as part, (corpus / name).open("ab") as whole:
                shutil.copyfileobj(part, whole)
    return dict(counts)
