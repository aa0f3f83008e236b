# The paper's Table 4. Like each file here, it is laid over an experiment, whose finished stages it reuses:
#   snakemake --cores all --configfile experiments/multi30k.yaml experiments/tables/samples.yaml
name: samples
samples: [1, 3, 5, 7, 9]   # nine are drawn once, and each N takes the first of them
systems: [baseline, scn]
