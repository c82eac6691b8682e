# raybench run jobs/paper.yaml
#
# All 138 cells of Bagla et al. 2021 (arXiv:2110.03353). It needs GPUs: see docs/guides/cluster.md.
name: paper
noise: {kind: keyboard, per: letters, levels: [0, 5, 10, 15, 20, 25]}
benchmarks:
  - {dataset: imdb, models: [bert, roberta, albert, xlnet]}
  - {dataset: sst2, models: [bert, roberta, albert, xlnet]}
  - {dataset: stsb, models: [bert, roberta, albert, xlnet]}
  - {dataset: squad2, models: [bert, roberta, albert]}
  - {dataset: conll2003, models: [bert, roberta, albert, xlnet]}
  - {dataset: billsum, models: [bart-base, distilbart, t5-small, t5-base]}
