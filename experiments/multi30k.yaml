# Multi30k, English to German, with the published tiny model and the paper's training. It needs a GPU:
#   snakemake --cores all --configfile experiments/multi30k.yaml
# The data is Elliott et al.'s (2016), for research use, in data/task1/raw of https://github.com/multi30k/dataset.
# Put it in data/multi30k as train, valid (their val) and test2016 (their test_2016_flickr), each with .en.gz and .de.gz.
name: multi30k
source: en
target: de
data:
  train: data/multi30k/train
  valid: data/multi30k/valid
  test: {test2016: data/multi30k/test2016}
model: {preset: tiny}
train: {modifiers: none, optimizer: adam, updates: 8000, validate_every: 100, average: 10, patience: null}
as_is: true
finetune: {updates: 4000, validate_every: 100}
decode: {beam: 5, length_penalty: 1.0}
metrics: [multi_bleu_lc, bleu]   # the first is the published one: lowercased and tokenised
sweep: [0, 1, 1.5, 4.5, 7]
systems:
  - baseline
  - syn
  - scn
  - tagged
  - rdrop
seeds: [1, 2, 3]
