"""The script that a study replaces: the common Trainer, at one level after another.

python -m benchmarks.speed.trainer_script MODEL RECIPE LEVELS

It reads train.jsonl and test.jsonl, and prints each level's F1 and its time in training.
"""

import json
import sys
import time
from pathlib import Path

import torch
import transformers
from sklearn.metrics import f1_score

from raybench import add_noise


def examples(name: str, level: int, max_length: int, tokenizer) -> list[dict]:
    rows = list(map(json.loads, Path(f"{name}.jsonl").read_text().splitlines()))
    texts = add_noise([row["text"] for row in rows], level)
    ids = tokenizer(texts, truncation=True, max_length=max_length)["input_ids"]
    return [
        {"input_ids": own, "label": int(row["label"])} for own, row in zip(ids, rows, strict=True)
    ]


def fit_and_score(model: str, level: int, recipe: dict, tokenizer) -> tuple[float, float]:
    abilities, gpu = torch.cpu.get_capabilities(), torch.cuda.is_available()
    arguments = transformers.TrainingArguments(
        f"trainer-{level}",
        num_train_epochs=recipe["epochs"],
        learning_rate=recipe["learning_rate"],
        per_device_train_batch_size=recipe["batch_size"],
        per_device_eval_batch_size=recipe["batch_size"],
        warmup_steps=0.1,
        weight_decay=0.01,
        bf16=bool(gpu or abilities.get("avx512_bf16") or abilities.get("amx_bf16")),
        use_cpu=not gpu,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    transformers.set_seed(0)
    trainer = transformers.Trainer(
        transformers.AutoModelForSequenceClassification.from_pretrained(model),
        arguments,
        train_dataset=examples("train", level, recipe["max_length"], tokenizer),
        processing_class=tokenizer,
    )
    started = time.monotonic()
    trainer.train()
    seconds = time.monotonic() - started
    trainer.save_model()
    found = trainer.predict(examples("test", level, recipe["max_length"], tokenizer))
    return f1_score(found.label_ids, found.predictions.argmax(axis=1), average="macro"), seconds


if __name__ == "__main__":
    recipe, levels = map(json.loads, sys.argv[2:])
    shared = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
    fits = [fit_and_score(sys.argv[1], level, recipe, shared) for level in levels]
    f1, seconds = zip(*fits, strict=True)
    print(json.dumps({"f1": f1, "training seconds": sum(seconds)}))
