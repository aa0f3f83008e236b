from semaug.jobs.evaluate import Evaluate, Validate


rule validate_system:
    """Score one model on validation data, and look at its paraphrases and its latent."""
    input:
        model=experiment.input(Validate, "model"),
        corpus=experiment.input(Validate, "prepared"),
        paraphrases=experiment.input(Validate, "paraphrases"),
        downloads=experiment.input(Validate, "valid"),
    output:
        directory(experiment.output(Validate)),
    log:
        experiment.log(Validate),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("validate_system")
    resources:
        **experiment.resources("validate_system"),
    shell:
        BUILD


rule score_system:
    """Translate one test set with one model, and score it."""
    input:
        model=experiment.input(Evaluate, "model"),
        corpus=experiment.input(Evaluate, "prepared"),
        seen=experiment.input(Evaluate, "others"),
        downloads=experiment.input(Evaluate, "test"),
    output:
        directory(experiment.output(Evaluate)),
    log:
        experiment.log(Evaluate),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("score_system")
    resources:
        **experiment.resources("score_system"),
    shell:
        BUILD
