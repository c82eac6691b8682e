# Expected: 2 queries over 2 documents, or a message that tagged topic and document files are not read.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: tagged-topics, task: retrieval, corpus: docs.xml, test: topics.xml, qrels: qrels.txt}
    models:
      - bm25
