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


rule validate_system:
    """Score one system on validation data, and look at its paraphrases and its latent."""
    input:
        experiment.inputs("validated"),
    output:
        directory(experiment.output("validated")),
    log:
        experiment.log("validated"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("validated")
    resources:
        **experiment.resources("validated"),
    shell:
        BUILD
