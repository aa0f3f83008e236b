# The recommended recipe on Multi30k, with no outside data, against its strongest rival. It needs a GPU:
#   snakemake --cores all --configfile experiments/multi30k-semaug.yaml
# multi30k.yaml says where the data comes from.
name: multi30k-semaug
source: en
target: de
data:
  train: data/multi30k/train
  valid: data/multi30k/valid
  test: {test2016: data/multi30k/test2016}
  lowercase: true
model: {preset: compact}
finetune: {updates: 750}
decode: {beam: 5, length_penalty: 1.0}
metrics: [multi_bleu_lc]
systems:
  - baseline
  - name: semaug
    steps:
      teacher: {train: {dropout: 0.1}}
      student: {train: {consistency: 2.5, length: 0.5}}
  - bisimcut
seeds: [1, 2, 3]
