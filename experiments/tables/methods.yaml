# The paper's Table 7: three ways to write the synthetic sources.
#   snakemake --cores all --configfile experiments/multi30k.yaml experiments/tables/methods.yaml
name: methods
systems:
  - {name: beam, base: scn, synthesis: {method: beam}}
  - {name: multinomial, base: scn, hbar: 0}
  - scn
