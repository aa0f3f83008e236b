from semaug.jobs.train import Choose, Train


rule train_reverse:
    """Train a model from target to source, from scratch."""
    input:
        corpus=experiment.input(Train, "prepared"),
        pairs=experiment.input(Train, "data"),
    output:
        directory(experiment.output(Train)),
    log:
        experiment.log(Train),
    wildcard_constraints:
        name="reverse-[^/]+",
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("train_reverse")
    resources:
        **experiment.resources("train_reverse"),
    shell:
        BUILD


rule train_start:
    """Train a model from source to target, or of both directions, from scratch."""
    input:
        corpus=experiment.input(Train, "prepared"),
        pairs=experiment.input(Train, "data"),
    output:
        directory(experiment.output(Train)),
    log:
        experiment.log(Train),
    wildcard_constraints:
        name="start-[^/]+",
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("train_start")
    resources:
        **experiment.resources("train_start"),
    shell:
        BUILD


rule train_system:
    """Go on training a model."""
    input:
        init=experiment.input(Train, "init"),
        corpus=experiment.input(Train, "prepared"),
        pairs=experiment.input(Train, "data"),
    output:
        directory(experiment.output(Train)),
    log:
        experiment.log(Train),
    wildcard_constraints:
        name="system-[^/]+",
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("train_system")
    resources:
        **experiment.resources("train_system"),
    shell:
        BUILD


rule choose_model:
    """Take the best of several models on validation data."""
    input:
        models=experiment.input(Choose, "models"),
        scores=experiment.input(Choose, "validated"),
    output:
        directory(experiment.output(Choose)),
    log:
        experiment.log(Choose),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("choose_model"),
    shell:
        BUILD
