# The paper's Table 6. Every row has the SCN, and λ₁ + λ₂ = 1.
#   snakemake --cores all --configfile experiments/multi30k.yaml experiments/tables/ablation.yaml
name: ablation
systems:
  - {name: real, base: scn, lambda1: 1, lambda2: 0, gamma: 0}
  - {name: real+synthetic, base: scn, gamma: 0}
  - {name: real+kl, base: scn, lambda1: 1, lambda2: 0}
  - scn
