rule measure_variants:
    """Translate one test set several ways with one system, and measure quality and diversity."""
    input:
        experiment.inputs("varied"),
    output:
        directory(experiment.output("varied")),
    log:
        experiment.log("varied"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("varied")
    resources:
        **experiment.resources("varied"),
    shell:
        BUILD


rule diagnose_latents:
    """Measure one latent system's KL, active units and likelihood on validation data."""
    input:
        experiment.inputs("diagnosed"),
    output:
        directory(experiment.output("diagnosed")),
    log:
        experiment.log("diagnosed"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("diagnosed")
    resources:
        **experiment.resources("diagnosed"),
    shell:
        BUILD
