# multi30k.yaml cut down to what two CPU cores can do: a smaller model, a tenth of the training, and one seed.
#   snakemake --cores all --configfile experiments/multi30k-cpu.yaml
name: multi30k-cpu
source: en
target: de
data:
  train: data/multi30k/train
  valid: data/multi30k/valid
  test: {test2016: data/multi30k/test2016}
subwords: {merges: 4000}
model: {preset: demo}
train: {updates: 3000, batch_tokens: 2048, warmup: 600, validate_every: 150, patience: null}
finetune: {updates: 1200, validate_every: 100}
decode: {beam: 5, length_penalty: 1.0}
metrics: [multi_bleu_lc, bleu]
sweep: [0, 1, 1.5, 4.5, 7]
systems:
  - baseline
  - syn
  - scn
  - scn-plus
  - tagged
  - rdrop
  - {name: baseline-long, base: baseline, train: {updates: 6000, validate_every: 300}}   # scn-plus's cost
