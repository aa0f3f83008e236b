rule download_file:
    """Fetch a corpus and check its checksum. It runs here, since compute nodes may have no network."""
    input:
        experiment.inputs("downloaded"),
    output:
        directory(experiment.output("downloaded")),
    log:
        experiment.log("downloaded"),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("downloaded"),
    shell:
        BUILD


rule tokenize_shard:
    """Tokenise one part of the corpus."""
    input:
        experiment.inputs("tokenized"),
    output:
        temp(directory(experiment.output("tokenized"))),
    log:
        experiment.log("tokenized"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("tokenized")
    resources:
        **experiment.resources("tokenized"),
    shell:
        BUILD


rule prepare_corpus:
    """Clean, learn and apply subwords, and write ids."""
    input:
        experiment.inputs("prepared"),
    output:
        directory(experiment.output("prepared")),
    log:
        experiment.log("prepared"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("prepared")
    resources:
        **experiment.resources("prepared"),
    shell:
        BUILD
