# Expected: three classes, or a refusal or note about the -1 row (Parquet with a ClassLabel is refused). A -1/0/1 scale must still work.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: some-labels-minus-one, task: classification, train: train.csv, test: test.csv}
    models: [google/bert_uncased_L-2_H-128_A-2]
