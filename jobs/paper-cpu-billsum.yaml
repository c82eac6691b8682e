# raybench run jobs/paper-cpu-billsum.yaml
#
# Shows that the real summarisers train. Its scores cannot be compared with the paper's.
# Put 100 training bills and 20 test bills in jobs/real/billsum/.
name: paper-cpu-billsum
noise: {kind: keyboard, per: letters, levels: [0, 25]}
training: {epochs: 1, batch_size: 4, max_length: 512, max_summary_length: 128}
benchmarks:
  - dataset:
      name: billsum
      train: real/billsum/us_train_subset.jsonl
      test: real/billsum/bill_sum_data.csv
    models: [t5-small, bart-base, t5-base]
