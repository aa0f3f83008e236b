# snakemake --profile slurm
executor: slurm
jobs: 50
retries: 2        # training resumes from its checkpoint
latency-wait: 90  # seconds; outputs may appear late on a network file system

# sacct hangs on clusters without accounting, and after scancel.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
seconds-between-status-checks: 10

default-resources:
  mem_mb: 4000 * attempt
  runtime: 60 * attempt  # minutes
  # slurm_partition: gpu
  # slurm_account: my-project

set-threads:
  prepare_corpus: 16
  train_reverse: 4
  train_start: 4
  train_system: 4
  sample_shard: 4
  measure_samples: 4
  score_system: 4

# Sized for the base model on a few million pairs.
set-resources:
  prepare_corpus:
    mem_mb: 16000 * attempt
    runtime: 120 * attempt
  train_reverse: &training
    gpu: 1
    mem_mb: 24000 * attempt
    runtime: 1440
    slurm_extra: "'--signal=TERM@300'"  # five minutes in which to save a checkpoint
  train_start: *training
  train_system: *training
  sample_shard:
    gpu: 1
    mem_mb: 12000 * attempt
    runtime: 120 * attempt
  measure_samples: &decoding
    gpu: 1
    mem_mb: 12000 * attempt
    runtime: 30 * attempt
  score_system: *decoding
