# Expected: 6 sentences; '#<TAB>' above a sentence is a comment.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: conll-tab-comment, task: ner, train: train.conll, columns: {tokens: 1, tags: 2}}
    models: [google/bert_uncased_L-2_H-128_A-2]
