from semaug.jobs.generate import Adopt, Generate, Measure, Shard


rule measure_samples:
    """Sample sources for the validation targets, and measure their quality and diversity."""
    input:
        corpus=experiment.input(Measure, "prepared"),
        teachers=experiment.input(Measure, "teachers"),
    output:
        directory(experiment.output(Measure)),
    log:
        experiment.log(Measure),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("measure_samples")
    resources:
        **experiment.resources("measure_samples"),
    shell:
        BUILD


rule sample_shard:
    """Write N translations of each line of one part of a text."""
    input:
        corpus=experiment.input(Shard, "prepared"),
        mono=experiment.input(Shard, "mono"),
        teachers=experiment.input(Shard, "teachers"),
        sweep=experiment.input(Shard, "sweep"),
    output:
        temp(directory(experiment.output(Shard))),
    log:
        experiment.log(Shard),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("sample_shard")
    resources:
        **experiment.resources("sample_shard"),
    shell:
        BUILD


rule merge_shards:
    """Join the shards into a synthetic corpus."""
    input:
        shards=experiment.input(Generate, "shards"),
        corpus=experiment.input(Generate, "prepared"),
        mono=experiment.input(Generate, "mono"),
        teachers=experiment.input(Generate, "teachers"),
        sweep=experiment.input(Generate, "sweep"),
    output:
        directory(experiment.output(Generate)),
    log:
        experiment.log(Generate),
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("merge_shards"),
    shell:
        BUILD


checkpoint await_pairs:
    """Wait for the rules that write data.synthetic, whose content is in the keys of all that follows."""
    input:
        pairs=experiment.awaited,
    output:
        f"results/store/awaited/{experiment.folder.name}",
    log:
        "results/store/logs/await_pairs.log",
    localrule: True
    conda:
        "../envs/semaug.yaml"
    shell:
        "date > {output:q}"


rule adopt_pairs:
    """Clean and encode the pairs of data.synthetic."""
    input:
        corpus=experiment.input(Adopt, "prepared"),
        downloads=experiment.input(Adopt, "corpora", "held_out"),
    output:
        directory(experiment.output(Adopt)),
    log:
        experiment.log(Adopt),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("adopt_pairs")
    resources:
        **experiment.resources("adopt_pairs"),
    shell:
        BUILD
