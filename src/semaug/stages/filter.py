"""Filtering real or synthetic pairs."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semaug.data.adequacy import DECOYS, Floats, ratios, threshold
from semaug.data.pairs import Pairs, Selection
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged, append_array, map_array, ranks
from semaug.errors import SemaugError
from semaug.jobs.filter import Cleaned, Filter
from semaug.jobs.workspace import Workspace
from semaug.stages.runtime import open_models, set_up
from semaug.text.cleaning import is_untranslated
from semaug.text.dropped import TABLE, Dropped, write_table

log = logging.getLogger(__name__)

BLOCK = 1 << 13  # given sentences
_LOOP = re.compile(r"(.{1,8}?)\1{3}", re.DOTALL)  # up to eight subwords, four times in a row


@dataclass(frozen=True)
class _Candidates:
    """The pairs to be filtered, in groups. A real pair is a group of its own, whose written side is the source."""

    given: Ragged
    written: Ragged
    side: int  # that was written
    starts: Ints  # of each group among `written`, and then their end
    lines: Ints  # of each of `written`
    chosen: Ints  # the groups that an earlier filter has left

    @classmethod
    def of(cls, job: Filter) -> "_Candidates":
        if job.pairs and not job.real:
            pairs = Pairs(job.pairs)
            starts = np.append(pairs.written.starts, len(pairs.lines))
            return cls(
                pairs.given, pairs.written.sentences, pairs.side, starts, pairs.lines, np.arange(len(starts) - 1)
            )
        corpus = Prepared(job.prepared)
        starts = np.arange(len(corpus.lines) + 1)
        chosen = Selection(job.pairs).indices if job.pairs else starts[:-1]
        return cls(corpus.train(1), corpus.train(0), 0, starts, corpus.lines, chosen)

    def blocks(self) -> Iterator[Ints]:
        """The numbers of the pairs, whole groups at a time."""
        for first in range(0, len(self.chosen), BLOCK):
            groups = self.chosen[first : first + BLOCK]
            sizes = self.starts[groups + 1] - self.starts[groups]
            yield self.starts[groups].repeat(sizes) + ranks(sizes)

    def groups(self, pairs: Ints) -> Ints:
        return self.starts.searchsorted(pairs, side="right") - 1

    def sentences(self, side: int, pairs: Ints, limit: int | None = None) -> Ragged:
        return self.written.take(pairs, limit) if side == self.side else self.given.take(self.groups(pairs), limit)


def filter_pairs(job: Filter, space: Workspace) -> Cleaned:
    candidates, corpus = _Candidates.of(job), Prepared(job.prepared)
    scores = _scores(job, candidates, space) if job.judges else np.zeros((0, 2))
    limit = (np.quantile(scores[:, 0], job.keep) if job.keep else threshold(scores)) if job.judges else None
    codecs, stays = [corpus.codec(side) for side in (0, 1)], np.zeros(len(candidates.given), bool)
    counterparts = np.full(0 if job.real else len(stays), -1)  # each group's real pair
    if job.pairs and not job.real:
        matches = Pairs(job.pairs).matches
        counterparts[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    counts = [0, 0]  # read and kept

    def text(pairs: Ints) -> Iterator[tuple[str, str]]:
        sides = (map(codec.decode, candidates.sentences(side, pairs).tolist()) for side, codec in enumerate(codecs))
        return zip(*sides, strict=True)

    def dropped() -> Iterator[Dropped]:
        for pairs in candidates.blocks():
            causes, groups = np.full(len(pairs), "", object), candidates.groups(pairs)
            written = candidates.written.take(pairs)
            if limit is not None:
                causes[scores[counts[0] : counts[0] + len(pairs), 0] > limit] = "misaligned"
            if "repeats" in job.drop:
                causes[_repeats(written, candidates.given.take(groups), groups)] = "repeats"
            if "copies" in job.drop:
                real = counterparts[groups]
                causes[written.equals(corpus.train(candidates.side).take(real.clip(min=0))) & (real >= 0)] = "copies"
                causes[[is_untranslated(*pair) for pair in text(pairs)]] = "copies"
            kept, gone = pairs[causes == ""], pairs[causes != ""]
            stays[groups[causes == ""]] = True
            counts[:] = counts[0] + len(pairs), counts[1] + len(kept)
            if job.real:
                Selection(space.out).append(kept)
            else:
                given = candidates.given.take(np.unique(candidates.groups(kept)))
                Pairs(space.out).append(given, candidates.written.take(kept), candidates.lines[kept])
            for line, cause, pair in zip(
                candidates.lines[gone].tolist(), causes[causes != ""], text(gone), strict=True
            ):
                yield Dropped(line, cause, *pair)

    examples = write_table(space.out / TABLE, dropped())
    (read, kept), by_cause = counts, {str(cause): examples.counts[cause] for cause in job.drop}
    summary = ", ".join(f"{count:,} {cause}" for cause, count in by_cause.items())
    if not kept:
        raise SemaugError(f"{job.label}: the filter removed all {read:,} pairs: {summary}")
    if job.pairs and not job.real:
        places = np.append(np.where(stays, stays.cumsum() - 1, -1), -1)  # so that -1 stays -1
        Pairs(space.out).finish(candidates.side, places[matches], Pairs(job.pairs).longest)
    if undecided := bool(job.judges) and limit is None:
        log.warning(f"{job.label}: the models can hardly tell the pairs from random ones, so none counts as misaligned")
    log.info(f"{job.label}: kept {kept:,} of {read:,} pairs; dropped {summary}")
    return Cleaned(read=read, kept=kept, dropped=by_cause, examples=examples.shown, undecided=undecided)


def _scores(job: Filter, candidates: _Candidates, space: Workspace) -> Floats:
    """The `ratios` of every pair, mapped from disk."""
    set_up(job, space)
    judges, file = [open_models(job, models, side) for side, models in enumerate(job.judges)], space.scratch / "scores"
    file.unlink(missing_ok=True)
    for number, pairs in enumerate(candidates.blocks()):
        decoys = np.random.default_rng(number).integers(len(candidates.written), size=(DECOYS, len(pairs)))
        entropies = np.zeros((1 + DECOYS, len(pairs)))
        for side, judge in enumerate(judges):
            most = judge.model.network.positions - 1  # which only a sample that runs on can pass
            targets = candidates.sentences(1 - side, pairs, most)
            for row, read in zip(entropies, (pairs, *decoys), strict=True):
                facts = judge.force(candidates.sentences(side, read, most), targets).facts[:, 0]
                row -= facts["log_probability"] / facts["steps"].clip(min=1)
        append_array(file, ratios(entropies))
    return map_array(file, np.float32).reshape(-1, 2)


def _repeats(written: Ragged, given: Ragged, groups: Ints) -> list[bool]:
    """Which sentences are as an earlier one of their group, or run in a loop where the given one does not."""
    seen, found = set(), []
    for group, ids, other in zip(groups.tolist(), written.tolist(), given.tolist(), strict=True):
        text = "".join(map(chr, ids))
        found.append((group, text) in seen or bool(_LOOP.search(text) and not _LOOP.search("".join(map(chr, other)))))
        seen.add((group, text))
    return found
