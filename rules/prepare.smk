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
