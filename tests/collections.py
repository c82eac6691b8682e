"""The bundled help centre, and a small random embedding model."""

import csv
import json

from tests.studies import DATA

HELP = {
    "name": "help",
    "task": "retrieval",
    "corpus": str(DATA / "help-articles.jsonl"),
    "test": str(DATA / "help-questions.csv"),
}
ARTICLES = {
    record["id"]: f"{record['title']} {record['text']}"
    for record in map(json.loads, (DATA / "help-articles.jsonl").read_text().splitlines())
}
QUESTIONS = [
    row["question"]
    for row in csv.DictReader((DATA / "help-questions.csv").read_text().splitlines())
]


def save_embedder(folder, words=()):
    """Nothing about it is the default: its pooling, last layer, length, prompts or similarity."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    from tests.tiny_models import WIDTH, bert_tokenizer, save_tiny_model

    torch.manual_seed(0)
    base = save_tiny_model(folder / "base", tokenizer=bert_tokenizer(words), initializer_range=0.2)
    layers = [
        modules.Transformer(str(base), max_seq_length=48),
        modules.Pooling(WIDTH, pooling_mode="max"),
        modules.Dense(WIDTH, 16),
    ]
    prompts = {"query": "q: ", "document": "d: "}
    model = SentenceTransformer(modules=layers, prompts=prompts, similarity_fn_name="euclidean")
    model.save(saved := str(folder / "saved"), create_model_card=False)
    return saved
