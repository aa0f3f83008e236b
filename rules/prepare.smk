rule prepare_corpus:
    """Clean, tokenise, learn and apply subwords, and write ids."""
    input:
        experiment.inputs("prepared"),
    output:
        directory(experiment.output("prepared")),
    log:
        experiment.log("prepared"),
    conda:
        "../envs/semaug.yaml"
    threads: ALL_CORES
    shell:
        BUILD
