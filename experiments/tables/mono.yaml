# The paper's Table 9. For Multi30k, mono.de holds the 145,000 independent German descriptions of its task 2.
#   snakemake --cores all --configfile experiments/multi30k.yaml experiments/tables/mono.yaml
name: mono
data: {mono: data/multi30k/mono.de.gz}
systems:
  - baseline
  - bt
  - tagged
  - {name: scn-parallel, base: scn, data: {mono: []}}
  - scn
