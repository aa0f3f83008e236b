# The built-in systems, as they would stand under `systems:` in a config. docs/extending.md explains the steps.

# Steps that every system can name. A config's `start`, `reverse` and `data.synthetic` take their places.
shared:
  start: {train: {}}
  reverse: {train: {directions: reverse, seed: 1, model: {latent: null}}}
  synthetic: {generate: {by: reverse, from: target}}
  synthetic-mono: {generate: {by: reverse, from: mono, optional: true, stand_in: true}}
  back-translated: {generate: {by: reverse, from: [mono, target], method: beam, samples: 1}}

systems:
  - name: baseline
    steps:
      model: {train: {init: start}}

  - name: syn
    steps:
      model: {train: {init: start, data: [real, synthetic, synthetic-mono]}}

  - name: scn
    steps:
      model: {train: {init: start, data: [real, synthetic, synthetic-mono], scn: true}}

  - name: scn-plus
    directions: both
    subwords: {vocabulary: joint}
    steps:
      model: {train: {init: start}}

  - name: bt
    steps:
      model: {train: {init: start, data: [real, back-translated]}}

  - name: tagged
    steps:
      model: {train: {init: start, data: [real, back-translated], tag: true}}

  - name: rdrop
    steps:
      model: {train: {init: start, consistency: 1}}

  - name: sent
    model: {latent: sent}
    steps:
      model: {train: {init: start}}

  - name: sdec
    model: {latent: sdec}
    steps:
      model: {train: {init: start}}
