# The paper's English to French task (Table 3): 36M pairs. It names no BLEU script for it, so this takes that of German.
# From https://www.statmt.org/wmt14/translation-task.html take the five parallel corpora and the development sets, as raw
# text. `sacrebleu -t wmt14/full -l en-fr --echo src` and `--echo ref` print the test set.
#   snakemake --profile slurm --configfile experiments/wmt14-en-fr.yaml
name: wmt14-en-fr
source: en
target: fr
data:
  train:
    - data/wmt14/europarl-v7.fr-en
    - data/wmt14/commoncrawl.fr-en
    - data/wmt14/undoc.2000.fr-en
    - data/wmt14/news-commentary-v9.fr-en
    - data/wmt14/giga-fren.release2.fixed
  valid: [data/wmt14/newstest2012, data/wmt14/newstest2013]
  test: {test14: data/wmt14/newstest2014}
model: {preset: base}   # four batches of 4,096 tokens an update, and 8,000 warm-up updates
train: {modifiers: none}
as_is: true
subwords: {merges: 32000}
hbar: 2.5
samples: 3
metrics: [multi_bleu]
systems: [baseline, syn, scn]
seeds: [1]
