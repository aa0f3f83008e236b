# Chinese to English with the demo's model:
#   snakemake --cores all --configfile experiments/tatoeba-zh-en.yaml
# jieba, separate BPE codes and the paper's beam for Chinese all follow from the language.
name: tatoeba-zh-en
source: zh
target: en
data:
  train: resources/tatoeba-zh-en/train
  valid: resources/tatoeba-zh-en/valid
  test: {test: resources/tatoeba-zh-en/test}
subwords: {merges: 2000}
model: {preset: demo}
train: {updates: 1200}
finetune: {updates: 300}
systems: [baseline, semaug, syn, scn]
