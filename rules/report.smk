import sys

from semaug.jobs.report import Report, Sweep


rule write_sweep:
    """Write synthesis.tsv and synthesis.html."""
    input:
        measurements=experiment.input(Sweep, "measured", "auto"),
    output:
        report(
            directory(experiment.output(Sweep)),
            patterns=["{file}.html", "{file}.tsv"],
            category="Synthesis",
            labels={"file": "{file}"},
        ),
    log:
        experiment.log(Sweep),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("write_sweep"),
    script:
        "../workflow/scripts/sweep.py"


rule write_report:
    """Write scores.tsv and report.html."""
    input:
        systems=experiment.input(Report, "runs", "untuned"),
        cleaning=experiment.input(Report, "cleaning"),
        models=experiment.input(Report, "trainings"),
        corpora=experiment.input(Report, "prepared", "mono", "adopted", "synthetic"),
        downloads=experiment.input(Report, "tests"),
        measurements=experiment.input(Report, "measured"),
    output:
        report(
            directory(experiment.output(Report)),
            patterns=["{file}.html", "{file}.tsv"],
            category="Results",
            labels={"file": "{file}"},
        ),
    log:
        experiment.log(Report),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("write_report"),
    params:
        command=sys.argv,
    script:
        "../workflow/scripts/report.py"


rule show_file:
    """Put a file into results/<name>/ for a target or a rule that reads it. Snakemake must not delete an edited one."""
    input:
        artefact=experiment.shown,
    output:
        update(f"{experiment.folder}/{{item}}"),
    log:
        f"results/store/logs/shown/{experiment.folder.name}/{{item}}.log",
    wildcard_constraints:
        item=experiment.names(folders=False),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    params:
        folder=experiment.folder,
        item=experiment.item,
    script:
        "../workflow/scripts/show.py"


rule show_folder:
    """The same for a folder, such as a model."""
    input:
        artefact=experiment.shown,
    output:
        update(directory(f"{experiment.folder}/{{item}}")),
    log:
        f"results/store/logs/shown/{experiment.folder.name}/{{item}}.log",
    wildcard_constraints:
        item=experiment.names(folders=True),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    params:
        folder=experiment.folder,
        item=experiment.item,
    script:
        "../workflow/scripts/show.py"
