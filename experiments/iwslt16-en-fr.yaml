# The table of Aziz's slides, English to French: the LSTM without and with dropout, and SENT and SDEC at three sizes.
#   snakemake --profile slurm --configfile experiments/iwslt16-en-fr.yaml
# The data is release 2016-01 of WIT3 (wit3.fbk.eu). docs/latent.md#iwslt-2016 says how to lay it out.
name: iwslt16-en-fr
source: en
target: fr
data:
  train: data/iwslt16/en-fr/train.tags.en-fr
  valid: data/iwslt16/en-fr/valid
  test: {test: data/iwslt16/en-fr/test}
clean: {max_length: 100}
subwords: {method: sentencepiece, merges: 50000, codes: separate}
model: {preset: lstm, kl_anneal: 20000}
train: {modifiers: none, updates: 50000, validate_every: 1000, average: 4, patience: null}   # all updates, so that they are equal
as_is: true
finetune: {updates: 10000, validate_every: 1000}
hbar: []   # no synthetic sources, so no reverse model
systems:
  - {name: no-dropout, base: baseline, model: {dropout: 0}}
  - baseline
  - {name: sent-64, base: sent, model: {latent_size: 64}}
  - {name: sent-128, base: sent, model: {latent_size: 128}}
  - {name: sent-256, base: sent, model: {latent_size: 256}}
  - {name: sdec-64, base: sdec, model: {latent_size: 64}}
  - {name: sdec-128, base: sdec, model: {latent_size: 128}}
  - {name: sdec-256, base: sdec, model: {latent_size: 256}}
