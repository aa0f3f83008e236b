# The candidates for scn-plus. Compare them on the validation column, with several seeds:
#   snakemake --cores all --configfile experiments/multi30k.yaml experiments/tables/recipes.yaml
name: recipes
systems:
  - baseline
  - scn
  - {name: both, base: baseline, directions: both}
  - {name: both+syn, base: syn, directions: both}
  - {name: both+tagged-syn, base: both+syn, tag: true}
  - {name: both+scn, base: scn, directions: both}
  - {name: both+rdrop, base: both, consistency: 1}
