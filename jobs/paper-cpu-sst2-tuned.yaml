# raybench run jobs/paper-cpu-sst2-tuned.yaml
#
# SST-2 at level 25, where the recipe of paper-cpu-sst2.yaml leaves BERT untrained.
# Put the publishers' files in jobs/real/, or remove `train` and `test` to use the Hub.
name: paper-cpu-sst2-tuned
noise: {kind: keyboard, per: letters, levels: [25]}
training: {epochs: 2, learning_rate: [2e-5, 5e-5, 1e-4], batch_size: 32}
benchmarks:
  - dataset: {name: sst2, train: real/sst2/train.tsv, test: real/sst2/dev.tsv, limit: {train: 5000}}
    models: [bert]
