# raybench run jobs/paper-cpu-sst2.yaml
#
# BERT on SST-2, on the 5,000 of its 67,349 training rows that two cores have time for.
# Put the publishers' files in jobs/real/, or remove `train` and `test` to use the Hub.
name: paper-cpu-sst2
noise: {kind: keyboard, per: letters, levels: [0]}
training: {epochs: 1, learning_rate: 5e-5, batch_size: 32}
benchmarks:
  - dataset: {name: sst2, train: real/sst2/train.tsv, test: real/sst2/dev.tsv, limit: {train: 5000}}
    models: [bert]
