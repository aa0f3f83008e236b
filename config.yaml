# The demo: English to German from 4,000 short Tatoeba pairs and 11,500 more German sentences.
# Only source, target and data are required. docs/configuration.md lists every key.
name: demo                      # results appear in results/demo/
source: en
target: de
data:
  train: resources/demo/train   # train.en and train.de, which may be compressed
  mono: resources/demo/more.de  # text in the target language alone
  valid: resources/demo/valid
  test: {test: resources/demo/test}

subwords: {merges: 2000}
model: {preset: demo}           # demo, tiny, compact, small, base or big
train: {updates: 400}           # from scratch; semaug's steps are multiples of this
finetune: {updates: 100}        # the further updates of baseline, syn and scn

hbar: 2.5                       # draw a word where the entropy reaches this many nats; auto; or a list
samples: 3                      # N, the synthetic sources for each target; or a list
systems:
  - baseline
  - name: semaug                # in so short a training, further updates gain more than consistency
    steps:
      teacher: {train: {consistency: 0, length: 2}}
      student: {train: {length: 2}}
  - syn
  - scn
seeds: [1]
