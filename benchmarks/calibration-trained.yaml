# Eight seeds of five small systems that share their starting points, for benchmarks/calibration.py.
name: calibration-trained
source: en
target: de
data:
  train: [resources/demo/train, resources/demo/more]
  valid: resources/demo/valid
  test: {test: resources/demo/test}
hbar: []
subwords: {merges: 1000}
model: {preset: demo, width: 64, feed_forward: 128, encoder_layers: 1, decoder_layers: 1, dropout: 0}
train: {modifiers: none, optimizer: adam, updates: 900, validate_every: 100, lr: 0.015, warmup: 150, average: 2}
as_is: true
finetune: {updates: 300, validate_every: 50, average: 4}
systems:
  - baseline
  - {name: early, base: baseline, finetune: {updates: 1, validate_every: 1}}
  - {name: greedy, base: early, decode: {beam: 1}}
  - {name: brief, base: baseline, finetune: {updates: 50, validate_every: 50}}
  - {name: twin, base: brief, finetune: {batch_tokens: 1600}}   # the same but for how the batches are cut
seeds: [1, 2, 3, 4, 5, 6, 7, 8]
