# Expected: text 'Rain fell. Roads closed.' and two references; 'A wet day.' scores ROUGE-1 1.0.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: summary-lists-in-csv, task: summarization, test: test.csv}
    models: [{path: google-t5/t5-small, finetune: false}]
