# Table 9 at the paper's size: 24M distinct lines, taken at random from the German News Crawl of WMT18.
#   snakemake --profile slurm --configfile experiments/wmt16-en-de.yaml experiments/tables/mono.yaml experiments/tables/wmt16-mono.yaml
name: wmt16-mono
data: {mono: data/wmt16/news.de.gz}
mono: {real_share: 0.484}   # each of 4.5M pairs five times as often as each of 24M lines
finetune: {updates: 300000}
seeds: [1]
