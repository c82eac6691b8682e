# raybench run jobs/llm.yaml
#
# A small language model, asked with a prompt, beside a fine-tuned encoder: see docs/guides/llm.md.
# The messages are the demo's, which are model-written and model-labelled.
name: llm
noise: {kind: typing, levels: [0, 2, 5, 10]}
protocols: [clean]
training: {epochs: 4, learning_rate: 1e-4, batch_size: 16}
benchmarks:
  - dataset:
      name: job-chat
      task: classification
      train: ../raybench/_demo/train.csv
      test: ../raybench/_demo/test.csv
      limit: {test: 120}
    models:
      - {name: MiniLM-L6, path: sentence-transformers/all-MiniLM-L6-v2}
      - name: SmolLM2-135M
        path: HuggingFaceTB/SmolLM2-135M-Instruct
        prompt: "Message: {text}\nIt is about:"
        chat: false
        shots: 24
        labels:
          their application: application_status
          documents: ask_documents
          working hours: ask_hours
          the location: ask_location
          pay: ask_pay
          their experience: describe_experience
          turning the job down: not_interested
          an interview: schedule_interview
