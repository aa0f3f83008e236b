# The paper's English to German task (Table 3): 4.5M pairs.
# From https://www.statmt.org/wmt16/translation-task.html take Europarl v7, Common Crawl and News Commentary v11, and the
# development sets, as raw text. `sacrebleu -t wmt14/full -l en-de --echo src` and `--echo ref` print a test set.
#   snakemake --profile slurm --configfile experiments/wmt16-en-de.yaml
name: wmt16-en-de
source: en
target: de
data:
  train: [data/wmt16/europarl-v7.de-en, data/wmt16/commoncrawl.de-en, data/wmt16/news-commentary-v11.de-en]
  valid: [data/wmt16/newstest2012, data/wmt16/newstest2013]
  test: {test14: data/wmt16/newstest2014, test15: data/wmt16/newstest2015, test16: data/wmt16/newstest2016}
model: {preset: base}   # four batches of 4,096 tokens an update, and 8,000 warm-up updates
train: {modifiers: none}
as_is: true
subwords: {merges: 32000}
hbar: 2.5
samples: 3
metrics: [multi_bleu]
systems: [baseline, syn, scn]
seeds: [1, 2, 3, 4]
