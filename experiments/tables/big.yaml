# The big model of the paper's Table 3, which it trains on wmt16-en-de and wmt14-en-fr:
#   snakemake --profile slurm --configfile experiments/wmt16-en-de.yaml experiments/tables/big.yaml
name: big
model: {preset: big}
