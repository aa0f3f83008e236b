rule measure_samples:
    """Sample sources for the validation targets, and measure their quality and diversity."""
    input:
        experiment.inputs("measured"),
    output:
        directory(experiment.output("measured")),
    log:
        experiment.log("measured"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("measured")
    resources:
        **experiment.resources("measured"),
    shell:
        BUILD


rule sample_shard:
    """Sample N sources for each target of one part of the corpus."""
    input:
        experiment.inputs("shards"),
    output:
        temp(directory(experiment.output("shards"))),
    log:
        experiment.log("shards"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("shards")
    resources:
        **experiment.resources("shards"),
    shell:
        BUILD


rule merge_shards:
    """Join the shards into the synthetic corpus."""
    input:
        experiment.inputs("synthetic"),
    output:
        directory(experiment.output("synthetic")),
    log:
        experiment.log("synthetic"),
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("synthetic"),
    shell:
        BUILD


rule prepare_mono:
    """Clean and encode the target-side monolingual text."""
    input:
        experiment.inputs("monolingual"),
    output:
        directory(experiment.output("monolingual")),
    log:
        experiment.log("monolingual"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("monolingual")
    resources:
        **experiment.resources("monolingual"),
    shell:
        BUILD
