# raybench run jobs/paper-cpu.yaml
#
# The cells of the paper that two cores can train, with a short recipe that leaves RoBERTa underfit
# at level 25 (paper-cpu-epochs.yaml trains it longer): see docs/method/reproduction.md.
# Put the publishers' files in jobs/real/, or remove `train` and `test` to use the Hub.
name: paper-cpu
noise: {kind: keyboard, per: letters, levels: [0, 10, 25]}
training: {epochs: 1, learning_rate: 5e-5, batch_size: 32}
benchmarks:
  - dataset: {name: stsb, train: real/stsb/train.tsv, test: real/stsb/dev.tsv}
    models: [bert, roberta, albert]
  - dataset: {name: conll2003, train: real/conll2003/eng.train, test: real/conll2003/eng.testb}
    models: [bert]
