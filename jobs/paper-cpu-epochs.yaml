# raybench run jobs/paper-cpu-epochs.yaml
#
# The two STS-B cells that one epoch leaves underfit, with the recipe of paper.yaml.
# Put the publishers' files in jobs/real/, or remove `train` and `test` to use the Hub.
name: paper-cpu-epochs
noise: {kind: keyboard, per: letters, levels: [25]}
training: {epochs: 3, learning_rate: 2e-5, batch_size: 32}
benchmarks:
  - dataset: {name: stsb, train: real/stsb/train.tsv, test: real/stsb/dev.tsv}
    models: [roberta, albert]
