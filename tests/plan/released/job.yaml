# A job with every hashed setting of the first release. `models.json` stands in for the Hub, and
# `keys.json` is what that release made of the two. Never write `keys.json` again.
name: released
noise:
  - {kind: keyboard, levels: [0, 2.5], layout: azerty, per: letters}
  - {kind: typing, levels: [10]}
protocols: [matched, mixed]
defenses: [none, spellcheck]
seeds: [3]
benchmarks:
  - dataset: {name: intents, task: classification, train: intents-train.csv, test: intents-test.csv}
    models: [acme/base, {name: shipped, path: acme/in-order, finetune: false}]
    training: {epochs: 2, learning_rate: 1e-4, batch_size: 4, max_length: 64, precision: bf16}
  - dataset: {name: sample, task: classification, train: intents-train.csv, limit: {train: 20, test: 6}}
    models: [acme/in-order, acme/other-size, acme/reversed, acme/other-names]
  - dataset: {name: similarity, task: regression, train: similarity-train.tsv}
    models: [acme/base, acme/value]
  - dataset: {name: entities, task: ner, train: entities-train.conll, test: entities-test.conll}
    models: [acme/base]
  - dataset: {name: questions, task: qa, train: questions-train.json}
    models: [acme/base]
  - dataset: {name: adverts, task: summarization, train: adverts-train.jsonl}
    models: [acme/base]
    training: {beams: 2}
