from semaug.jobs.kinds import KINDS


rule fetch_shared:
    """Copy an artefact from the shared cache instead of making it."""
    input:
        parents=experiment.shared,
    output:
        directory(experiment.output()),
    log:
        experiment.log(),
    wildcard_constraints:
        stage="|".join(KINDS),
        name="[^/]+",
    localrule: True
    conda:
        "../envs/semaug.yaml"
    shell:
        "semaug fetch {output:q} --log {log:q}"


for kind in KINDS.values():
    for maker in kind.made_by:
        workflow.ruleorder("fetch_shared", maker)
