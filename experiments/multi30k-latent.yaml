# The LSTM, SENT and SDEC on Multi30k, English to German. It needs a GPU:
#   snakemake --cores all --configfile experiments/multi30k-latent.yaml
# multi30k.yaml says where the data comes from.
name: multi30k-latent
source: en
target: de
data:
  train: data/multi30k/train
  valid: data/multi30k/valid
  test: {test2016: data/multi30k/test2016}
subwords: {merges: 10000}
model: {preset: lstm}
train: {modifiers: none, updates: 10000, warmup: 1000, patience: null}
as_is: true
finetune: {updates: 2000}
hbar: []     # no synthetic sources, so no reverse model
samples: 5   # variants of each test line
systems:
  - baseline
  - sent
  - sdec
  - {name: sent-free, base: sent, model: {free_nats: 2}}
  - {name: sdec-free, base: sdec, model: {free_nats: 2}}
seeds: [1, 2, 3]
