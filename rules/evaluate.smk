from semaug.jobs.evaluate import Evaluate, Score, ScoreComet, Translate, Validate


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


rule translate_validation:
    """Translate the validation data with one model, for a metric that is computed on request."""
    input:
        model=experiment.input(Translate, "model"),
        corpus=experiment.input(Translate, "prepared"),
        downloads=experiment.input(Translate, "valid"),
    output:
        directory(experiment.output(Translate)),
    log:
        experiment.log(Translate),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("translate_validation")
    resources:
        **experiment.resources("translate_validation"),
    shell:
        BUILD


rule score_translation:
    """Score one translation by chrF++ or TER."""
    input:
        translation=experiment.input(Score, "translation"),
        corpus=experiment.input(Score, "prepared"),
        downloads=experiment.input(Score, "texts"),
    output:
        directory(experiment.output(Score)),
    log:
        experiment.log(Score),
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("score_translation"),
    shell:
        BUILD


rule score_comet:
    """Score one translation by COMET, which runs in the environment of envs/comet.txt."""
    input:
        translation=experiment.input(ScoreComet, "translation"),
        corpus=experiment.input(ScoreComet, "prepared"),
        downloads=experiment.input(ScoreComet, "texts"),
    output:
        directory(experiment.output(ScoreComet)),
    log:
        experiment.log(ScoreComet),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("score_comet")
    resources:
        **experiment.resources("score_comet"),
    shell:
        BUILD
