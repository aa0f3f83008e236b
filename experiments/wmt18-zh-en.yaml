# The paper's WMT18 Chinese to English task (Table 2): 8M pairs, a subset that it does not name. jieba stands in for
# its Stanford segmenter. Take raw text from https://www.statmt.org/wmt18/translation-task.html.
# `sacrebleu -t wmt17/dev -l zh-en --echo src` and `--echo ref` print the validation set; wmt17 and wmt18 are the tests.
#   snakemake --profile slurm --configfile experiments/wmt18-zh-en.yaml
name: wmt18-zh-en
source: zh
target: en
data:
  train: data/wmt18/train
  valid: data/wmt18/newsdev2017
  test: {test17: data/wmt18/newstest2017, test18: data/wmt18/newstest2018}
model: {preset: base}   # four batches of 4,096 tokens an update, and 8,000 warm-up updates
train: {modifiers: none}
as_is: true
subwords: {merges: 32000, codes: separate, vocabulary: separate}
hbar: 2.5
samples: 3
metrics: [mteval_v13a]
systems: [baseline, syn, scn]
seeds: [1]
