# raybench demo
name: demo
noise: {kind: keyboard, levels: [0, 5, 10, 15, 20, 25]}
benchmarks:
  - dataset: {name: job-chat, task: classification, train: train.csv, test: test.csv}
    models:
      - {name: MiniLM-L6, path: sentence-transformers/all-MiniLM-L6-v2}
      - {name: MiniLM-L3, path: sentence-transformers/paraphrase-MiniLM-L3-v2}
