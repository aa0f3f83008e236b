"""Rough estimates of what each job needs, from the sizes of the corpus and the model."""

from collections.abc import Sequence

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Needs
from semaug.settings.training import Training

# Slow on purpose: too little time costs a retry, and too much only a later start.
GPU_FLOPS = 40e12
CPU_FLOPS = 100e9
GPU_SECONDS_AN_UPDATE = 0.03  # however small the model
DECODING_SLOWDOWN = 4  # for each operation, against training
TEXT_BYTES_A_SECOND = 4e6
SECONDS_A_MERGE = 0.01
START_UP_SECONDS = 5
BYTES_A_TOKEN = 4
# Of the host's memory, for each parameter.
TRAINING_BYTES = 32  # saving a checkpoint and averaging each hold several copies of the weights
LOADING_BYTES = 8  # the file's tensors and the network's, both in float32
MB = 1e6
SMALL_MODEL = 20e6  # parameters. A job with such a model leaves its GPU idle for much of its time
# Of a GPU's memory, for such a job.
SMALL_JOB_MB = 3000
SMALL_MB_A_TOKEN = 0.4  # of a batch in training


def importing(parameters: int) -> Needs:
    return Needs(memory_mb=2000 + LOADING_BYTES * parameters / MB, disk_mb=4 * parameters / MB)


class Estimates:
    """The needs of jobs on some corpora, with a network of so many parameters."""

    def __init__(self, corpora: Sequence[Dataset], parameters: int = 0) -> None:
        self._pairs = sum(dataset.size for dataset in corpora)
        self._bytes = sum(dataset.bytes for dataset in corpora)
        self._parameters = parameters

    def text(self, share: float) -> Needs:
        """Tokenising a share of the corpus."""
        size = self._bytes * share
        return Needs(cpu_seconds=START_UP_SECONDS + size / TEXT_BYTES_A_SECOND, memory_mb=2000, disk_mb=1.3 * size / MB)

    def subwords(self, merges: int) -> Needs:
        seconds = START_UP_SECONDS + self._bytes / TEXT_BYTES_A_SECOND
        seconds += SECONDS_A_MERGE * merges * min(1, self._bytes / 20e6)
        word_types = 40 * self._bytes**0.5  # Heaps's law; learning merges takes about 2 kB for each
        memory = 2000 + (word_types * 2000 + self._pairs * 30) / MB
        return Needs(cpu_seconds=seconds, memory_mb=memory, disk_mb=(self._bytes + 40 * self._pairs) / MB)

    def training(self, training: Training, views: int) -> Needs:
        flops = 6 * self._parameters * training.batch_tokens * training.updates * views
        floor = GPU_SECONDS_AN_UPDATE * training.updates
        return self._network(flops, 4 * self._parameters, floor, TRAINING_BYTES, training.batch_tokens * views)

    def decoding(self, datasets: Sequence[Dataset], hypotheses: float) -> Needs:
        tokens = sum(dataset.bytes for dataset in datasets) / 2 / BYTES_A_TOKEN * hypotheses
        return self._network(2 * self._parameters * tokens * DECODING_SLOWDOWN, 7 * tokens, 0, LOADING_BYTES)

    def copying(self, samples: int) -> Needs:
        size = self._bytes * samples
        return Needs(cpu_seconds=START_UP_SECONDS + size / 50e6, memory_mb=2000, disk_mb=size / MB)

    def _network(
        self, flops: float, disk_bytes: float, gpu_floor: float, bytes_a_parameter: int, tokens: int = 0
    ) -> Needs:
        return Needs(
            cpu_seconds=START_UP_SECONDS + flops / CPU_FLOPS,
            gpu_seconds=START_UP_SECONDS + max(gpu_floor, flops / GPU_FLOPS),
            memory_mb=6000 + bytes_a_parameter * self._parameters / MB,
            disk_mb=disk_bytes / MB,
            gpu_mb=SMALL_JOB_MB + SMALL_MB_A_TOKEN * tokens if 0 < self._parameters <= SMALL_MODEL else None,
        )
