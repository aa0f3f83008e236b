# Ten seeds of a baseline that has barely begun to learn, for benchmarks/calibration.py.
name: calibration-noisy
source: en
target: de
data:
  train: [resources/demo/train, resources/demo/more]
  valid: resources/demo/valid
  test: {test: resources/demo/test}
hbar: []
model: {preset: demo}
train: {modifiers: none, optimizer: adam, updates: 30, validate_every: 30}
as_is: true
finetune: {updates: 10, validate_every: 10}
systems: [baseline]
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
