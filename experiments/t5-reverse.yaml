# German to English, with T5 writing the synthetic German. It needs the extra `pretrained`, and downloads 242 MB:
#   snakemake --cores all --configfile experiments/t5-reverse.yaml
name: t5-reverse
source: de
target: en
data:
  train: [resources/demo/train, resources/demo/more]
  valid: resources/demo/valid
  test: {test: resources/demo/test}
reverse: {model: google-t5/t5-small}  # its prefix, "translate English to German: ", follows from the languages
subwords: {merges: 2000}
model: {preset: demo}
train: {modifiers: none, optimizer: adam, updates: 1200}
finetune: {updates: 300}
