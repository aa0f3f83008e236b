# The paper's Table 5, from the reverse model and validation data alone:
#   snakemake sweep --cores all --configfile experiments/multi30k.yaml experiments/tables/hbar.yaml
name: hbar
sweep: [0, 1, 2.5, 4.5, 7]
systems: []
