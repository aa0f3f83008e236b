# The demo: English to German on short Tatoeba sentences, in a few minutes on two cores.
# Only source, target and data are required. docs/configuration.md lists every key.
name: demo                      # results appear in results/demo/
source: en
target: de
data:
  train: resources/demo/train   # train.en and train.de, which may be compressed
  valid: resources/demo/valid
  test: {test: resources/demo/test}

subwords: {merges: 2000}
model: {preset: demo}           # demo, tiny, small, base or big
train: {updates: 1200}          # from scratch: the reverse model and the forward starting point
finetune: {updates: 300}        # the further updates that each system gets

hbar: 2.5                       # draw a word where the entropy reaches this many nats; auto; or a list
sweep: [0, 4.5]                 # more values, only measured on validation data
samples: 3                      # N, the synthetic sources for each target; or a list
systems: [baseline, syn, scn]
seeds: [1]
