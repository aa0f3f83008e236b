# The built-in systems, as they would stand under `systems:` in a config. docs/extending.md explains the steps.

# Steps that every system can name. A config's `start`, `reverse` and `data.synthetic` take their places.
shared:
  start: {train: {}}
  reverse: {train: {directions: reverse, seed: 1, model: {latent: null}}}
  synthetic: {generate: {by: reverse, from: target}}
  synthetic-mono: {generate: {by: reverse, from: mono, optional: true, stand_in: true}}
  back-translated: {generate: {by: reverse, from: [mono, target], method: beam, samples: 1}}

# What `clean.misaligned` does: every system's `real` is then `aligned` or, without a joint vocabulary, `aligned-by-two`.
# The judges stop before they have learnt misaligned pairs by heart, which a model of one direction does sooner.
cleaning:
  judge: {train: {directions: both, length: 1, most_epochs: 6, model: {latent: null}}}
  aligned: {filter: {pairs: real, by: judge}}
  forward-judge: {train: {length: 1, most_epochs: 3.5, model: {latent: null}}}
  reverse-judge: {train: {directions: reverse, length: 1, most_epochs: 3.5, model: {latent: null}}}
  aligned-by-two: {filter: {pairs: real, by: [forward-judge, reverse-judge]}}

systems:
  - name: baseline
    steps:
      model: {train: {init: start}}

  - name: semaug
    subwords: {vocabulary: joint}
    defaults: {model: {dropout: 0.05}, synthesis: {min_p: 0.03}}
    steps:
      teacher: {train: {directions: both, consistency: 2.5, length: 1}}
      back: {generate: {by: teacher, from: target}}
      forth: {generate: {by: teacher, from: source}}
      mono-back: {generate: {by: teacher, from: mono, optional: true}}
      mono-forth: {generate: {by: teacher, from: source_mono, optional: true}}
      plain: {train: {init: teacher, length: 0.25}}
      student:
        train:
          init: teacher
          data: {real: 1, back: 0.5, forth: 0.5, mono-back: 4, mono-forth: 2, given: 2}
          ending: 0.15
          length: 1
      model: {choose: [student, plain, teacher]}

  - name: baseline-equal-cost
    steps:
      model: {train: {as_long_as: semaug, patience: null}}

  - name: syn
    steps:
      model: {train: {init: start, data: [real, synthetic, synthetic-mono]}}

  - name: scn
    steps:
      model: {train: {init: start, data: [real, synthetic, synthetic-mono], scn: true}}

  - name: scn-plus
    base: semaug
    steps:
      constrained: {train: {init: model, data: [real, back], scn: true, length: 0.25}}

  - name: bisimcut
    subwords: {vocabulary: joint}
    train: {optimizer: adam}
    steps:
      both: {train: {directions: both, simcut: 3, dropout: 0.3, length: 4}}
      model: {train: {init: both, simcut: 3, length: 1}}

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
