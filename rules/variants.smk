from semaug.jobs.variants import Diagnose, Vary


rule measure_variants:
    """Translate one test set several ways with one model, and measure quality and diversity."""
    input:
        model=experiment.input(Vary, "model"),
        downloads=experiment.input(Vary, "test"),
    output:
        directory(experiment.output(Vary)),
    log:
        experiment.log(Vary),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("measure_variants")
    resources:
        **experiment.resources("measure_variants"),
    shell:
        BUILD


rule diagnose_latents:
    """Measure one latent model's KL, active units and likelihood on validation data."""
    input:
        model=experiment.input(Diagnose, "model"),
        corpus=experiment.input(Diagnose, "prepared"),
    output:
        directory(experiment.output(Diagnose)),
    log:
        experiment.log(Diagnose),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("diagnose_latents")
    resources:
        **experiment.resources("diagnose_latents"),
    shell:
        BUILD
