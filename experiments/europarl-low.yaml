# A low-resource task with monolingual text: Italian to English on a slice of Europarl (Koehn, 2005). It needs a GPU:
#   snakemake --cores all --configfile experiments/europarl-low.yaml
# Put lowercased, tokenised lines of 3 to 40 words in data/europarl-it-en-low: 20,000 pairs as train, other pairs as
# valid and test, and the English side of 80,000 further pairs as mono.en.xz.
name: europarl-low
source: it
target: en
data:
  train: data/europarl-it-en-low/train
  valid: data/europarl-it-en-low/valid
  test: data/europarl-it-en-low/test
  mono: data/europarl-it-en-low/mono.en.xz
  tokenized: true
model: {preset: compact}
finetune: {updates: 750}
decode: {beam: 5, length_penalty: 1.0}
systems:
  - baseline
  - name: semaug
    steps:
      teacher: {train: {consistency: 5, ending: 0.25}}
      student: {train: {consistency: 2.5}}
  - bisimcut
