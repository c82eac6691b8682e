# raybench run jobs/paper-tuned.yaml
#
# The cells of paper.yaml, where each fit chooses among four learning rates: see
# docs/guides/tune.md. It trains twice as long, and has not been run.
name: paper-tuned
noise: {kind: keyboard, per: letters, levels: [0, 5, 10, 15, 20, 25]}
training: {learning_rate: [1e-5, 2e-5, 4e-5, 8e-5]}
benchmarks:
  - {dataset: imdb, models: [bert, roberta, albert, xlnet]}
  - {dataset: sst2, models: [bert, roberta, albert, xlnet]}
  - {dataset: stsb, models: [bert, roberta, albert, xlnet]}
  - {dataset: squad2, models: [bert, roberta, albert]}
  - {dataset: conll2003, models: [bert, roberta, albert, xlnet]}
  - dataset: billsum
    models:
      - bart-base
      - distilbart
      - {path: t5-small, training: &t5 {learning_rate: [5e-5, 1e-4, 3e-4, 1e-3]}}
      - {path: t5-base, training: *t5}
