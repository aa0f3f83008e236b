rule fetch_shared:
    """Copy an artefact from the shared cache instead of making it."""
    input:
        experiment.shared_inputs,
    output:
        directory(experiment.output("{stage}")),
    log:
        experiment.log("{stage}"),
    wildcard_constraints:
        stage="[a-z]+",
    localrule: True
    conda:
        "../envs/semaug.yaml"
    shell:
        "semaug fetch {output:q} --log {log:q}"


for maker in RULES.values():
    workflow.ruleorder("fetch_shared", maker)
