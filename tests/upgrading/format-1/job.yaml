# The job that wrote `store`, from the files in jobs/data. The checkpoints were then deleted.
name: format-1
noise: {levels: [0, 12.5]}
protocols: [mixed]
training: {epochs: 12, learning_rate: 1e-3, batch_size: 8}
benchmarks:
  - dataset: {name: intents, task: classification, train: intents-train.csv, test: intents-test.csv}
    models: &tiny [google/bert_uncased_L-2_H-128_A-2]
  - dataset: {name: similarity, task: regression, train: similarity-train.tsv}
    models: *tiny
  - dataset: {name: entities, task: ner, train: entities-train.conll}
    models: *tiny
  - dataset: {name: questions, task: qa, train: questions-train.json}
    models: *tiny
  - dataset: {name: adverts, task: summarization, train: adverts-train.jsonl}
    models: [t5-small]
    training: {epochs: 1, max_summary_length: 16}
