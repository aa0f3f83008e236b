# The recipe semaug without each of its parts, and a baseline of equal cost. Lay it over an experiment with data.mono:
#   snakemake --cores all --configfile config.yaml experiments/tables/recipe.yaml
name: recipe
systems:
  - baseline
  - baseline-equal-cost
  - semaug
  - {name: baseline-adam, base: baseline, train: {optimizer: adam}}
  - {name: no-mono, base: semaug, data: {mono: []}}
  - {name: no-min-p, base: semaug, synthesis: {min_p: 0}}
  - {name: greedy, base: semaug, hbar: .inf, samples: 1}
  - {name: no-ending, base: semaug, steps: {student: {train: {ending: 0}}}}
  - {name: no-consistency, base: semaug, steps: {teacher: {train: {consistency: 0, length: 2}}}}
