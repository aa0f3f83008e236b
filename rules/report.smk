rule write_sweep:
    """Write synthesis.tsv and synthesis.html."""
    input:
        experiment.inputs("sweep"),
    output:
        report(
            directory(experiment.output("sweep")),
            patterns=["{file}.html", "{file}.tsv"],
            category="Synthesis",
            labels={"file": "{file}"},
        ),
    log:
        experiment.log("sweep"),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("sweep"),
    shell:
        BUILD


rule write_report:
    """Write scores.tsv and report.html."""
    input:
        experiment.inputs("report"),
    output:
        report(
            directory(experiment.output("report")),
            patterns=["{file}.html", "{file}.tsv"],
            category="Results",
            labels={"file": "{file}"},
        ),
    log:
        experiment.log("report"),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("report"),
    shell:
        BUILD
