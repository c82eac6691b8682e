# Expected: 3 queries over 3 documents, each row's answer being the document for its question.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: faq-table, task: retrieval, corpus: faq.csv, test: faq.csv,
              columns: {query: question, text: answer}}
    models:
      - bm25
