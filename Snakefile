# semaug: from a parallel corpus to a report. The config is described in docs/configuration.md.

from snakemake.utils import min_version

from semaug.runner.execution import TARGETS
from semaug.runner.workflow import Experiment

min_version("9.27")

experiment = Experiment(workflow, config, checkpoints)

# An artefact's path names the job that was planned for it, so the working rules share one command.
BUILD = "semaug build {output:q} --threads {threads} --gpus {resources.gpu} --log {log:q}"


# Targets have an action and no output. So one job runs even when all is stored, and the end of the run
# brings results/<name>/ in line with the config.
for target in ["all", *TARGETS]:

    rule:
        name:
            target
        input:
            experiment.target(target),
        log:
            f"results/store/logs/{target}.log",
        localrule: True
        conda:
            "envs/semaug.yaml"
        shell:
            "date > {log:q}"


include: "rules/prepare.smk"
include: "rules/train.smk"
include: "rules/generate.smk"
include: "rules/evaluate.smk"
include: "rules/variants.smk"
include: "rules/report.smk"
include: "rules/share.smk"
