"""Joining shards into the synthetic corpus."""

import shutil
from collections import Counter

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.data.synthetic import TABLE, TABLE_HEADER, compress, corpus_files
from semaug.experiment.jobs import Merge
from semaug.experiment.store import record
from semaug.stages.artefact import Results, Workspace


def merge_shards(job: Merge, space: Workspace) -> Results:
    corpus = space.out / "corpus"
    corpus.mkdir()
    (corpus / TABLE).write_bytes(compress(TABLE_HEADER))
    counts: Counter[str] = Counter()
    for shard in job.shards:
        made = record(shard)
        space.cost.add(made)
        space.cost.hardware, space.cost.threads = made["hardware"], made["threads"]
        counts.update(made["results"])
        Ragged.open(shard / "sources").append_to(space.out / "sources")
        for name in corpus_files(Prepared(job.prepared)):
            with (shard / name).open("rb") as part, (corpus / name).open("ab") as whole:
                shutil.copyfileobj(part, whole)
    return dict(counts)
