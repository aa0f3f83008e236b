rule train_reverse:
    """Train the target-to-source model that writes the synthetic sources."""
    input:
        experiment.inputs("reverse"),
    output:
        directory(experiment.output("reverse")),
    log:
        experiment.log("reverse"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("reverse")
    resources:
        **experiment.resources("reverse"),
    shell:
        BUILD


rule train_start:
    """Train the forward model from which every system starts."""
    input:
        experiment.inputs("start"),
    output:
        directory(experiment.output("start")),
    log:
        experiment.log("start"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("start")
    resources:
        **experiment.resources("start"),
    shell:
        BUILD


rule train_system:
    """Give the starting point the further updates of one system."""
    input:
        experiment.inputs("systems"),
    output:
        directory(experiment.output("systems")),
    log:
        experiment.log("systems"),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("systems")
    resources:
        **experiment.resources("systems"),
    shell:
        BUILD


rule import_model:
    """Copy a pretrained model into the store. It runs here, since compute nodes may have no network."""
    input:
        experiment.inputs("imported"),
    output:
        directory(experiment.output("imported")),
    log:
        experiment.log("imported"),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("imported"),
    shell:
        BUILD
