# The paper's Figure 2 and Table 8. They need targets with several real sources, of which Tatoeba has many:
#   snakemake --cores all --configfile experiments/tatoeba-zh-en.yaml experiments/tables/paraphrases.yaml
name: paraphrases
systems: [baseline, syn, scn]
