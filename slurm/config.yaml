# snakemake --profile slurm            docs/cluster.md explains it all.

# Your cluster. Remove the # from the lines that you need.
default-resources:
  time_limit: 1440               # the most minutes that one job may ask for
  # slurm_account: my-project
  # slurm_partition: cpu         # for jobs without a GPU
  # gpu_partition: gpu           # for jobs with one, if it is another
  # gpu_type: h100
  # gres: gpu                    # if your cluster takes --gres and not --gpus
  # qos: normal
  mem_mb: 2000                   # these two are only for rules that you add
  runtime: 60
# precommand: module load cuda   # runs at the start of every job

# GPUs for each rule. Training can use all the GPUs of a node.
# Each rule also asks for memory and time, which it works out from the corpus and the model, and raises at each
# retry. To fix either, add it here: `mem_mb: 32000`, or `runtime: 600` in minutes.
set-resources:
  train_reverse: {gpu: 1}
  train_start: {gpu: 1}
  train_system: {gpu: 1}
  sample_shard: {gpu: 1}
  filter_pairs: {gpu: 1}
  measure_samples: {gpu: 1}
  validate_system: {gpu: 1}
  score_system: {gpu: 1}
  translate_validation: {gpu: 1}
  score_comet: {gpu: 1}
  measure_variants: {gpu: 1}
  diagnose_latents: {gpu: 1}

# CPUs for each rule. Give training at least two for each GPU.
set-threads:
  tokenize_shard: 16
  prepare_corpus: 8
  prepare_mono: 8
  adopt_pairs: 8
  train_reverse: 4
  train_start: 4
  train_system: 4
  sample_shard: 4
  filter_pairs: 4
  measure_samples: 2
  validate_system: 2
  score_system: 2
  translate_validation: 2
  score_comet: 2
  measure_variants: 2
  diagnose_latents: 2

executor: slurm
jobs: 50
retries: 2           # for true failures: training that needs more time requeues itself, and uses none
slurm-requeue: true
keep-going: true     # one failed system does not stop the others
latency-wait: 90     # seconds; outputs may appear late on a network file system

slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
seconds-between-status-checks: 10
