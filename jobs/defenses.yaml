# raybench run jobs/defenses.yaml
#
# No defence, noisy training, hardening and spell-checking on BANKING77: see docs/method/hardening.md.
# Put train.csv and test.csv from github.com/PolyAI-LDN/task-specific-datasets in
# jobs/real/intents/.
name: defenses
noise: {kind: typing, levels: [0, 2, 5, 10, 20]}
protocols: [clean, mixed, hardened]
defenses: [none, spellcheck]
training: {epochs: 4, learning_rate: 2e-4}
benchmarks:
  - dataset:
      name: banking77
      task: classification
      train: real/intents/train.csv
      test: real/intents/test.csv
      columns: {label: category}
    models:
      - {name: MiniLM-L6, path: sentence-transformers/all-MiniLM-L6-v2}
