# The paper's NIST Chinese to English task (Table 2): 1.25M pairs. jieba stands in for its Stanford segmenter.
# The data needs a licence from the Linguistic Data Consortium: LDC2002E18, LDC2003E07, LDC2003E14, the Hansards of
# LDC2004T07 and LDC2004T08, LDC2005T06, and the NIST sets of 2002 to 2008, each of which has four references.
#   snakemake --profile slurm --configfile experiments/nist-zh-en.yaml
name: nist-zh-en
source: zh
target: en
data:
  train: data/nist/train
  valid: data/nist/mt02
  test: {MT04: data/nist/mt04, MT05: data/nist/mt05, MT06: data/nist/mt06, MT08: data/nist/mt08}
model: {preset: base}   # four batches of 4,096 tokens an update, and 8,000 warm-up updates
train: {modifiers: none}
as_is: true
subwords: {merges: 60000, codes: joint, vocabulary: separate}
hbar: 2.5
samples: 3
metrics: [mteval_v11b]
systems: [baseline, syn, scn]
seeds: [1, 2, 3, 4]
