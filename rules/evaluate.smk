rule score_system:
    """Translate one test set with one system, and score it."""
    input:
        experiment.inputs("evaluated"),
    output:
        directory(experiment.output("evaluated")),
    log:
        experiment.log("evaluated"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("evaluated")
    resources:
        **experiment.resources("evaluated"),
    shell:
        BUILD
