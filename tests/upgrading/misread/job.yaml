# Release 0.5.0 wrote the store beside this job. It took the chat's stamps and names for text.
name: chats
noise: {levels: [0]}
benchmarks:
  - dataset: {name: chat, task: classification, test: chat.txt}
    models: [{python: "model.py:predict"}]
  - dataset: {name: messages, task: classification, test: messages.txt}
    models: [{python: "model.py:predict"}]
