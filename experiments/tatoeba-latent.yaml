# The LSTM, SENT and SDEC on the bundled corpus, small enough for a CPU:
#   snakemake --cores all --configfile experiments/tatoeba-latent.yaml
name: tatoeba-latent
source: en
target: de
data:
  train: [resources/demo/train, resources/demo/more]
  valid: resources/demo/valid
  test: {test: resources/demo/test}
subwords: {merges: 2000}
model: {preset: lstm, width: 192, embedding_width: 96, feed_forward: 64, dropout: 0.2, latent_size: 8, kl_anneal: 700}
train: {modifiers: none, updates: 1600, batch_tokens: 1024, lr: 0.008, warmup: 150, validate_every: 200, average: 2, patience: null}
as_is: true
finetune: {updates: 400, validate_every: 80, average: 5}
hbar: []     # no synthetic sources, so no reverse model
samples: 5   # variants of each test line
systems:
  - baseline
  - sent
  - sdec
  - {name: sent-free, base: sent, model: {free_nats: 2}}
  - {name: sdec-free, base: sdec, model: {free_nats: 2}}
