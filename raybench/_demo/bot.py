"""A small bot to try raybench on: TF-IDF and logistic regression, trained as it starts."""

import csv
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

with Path(__file__).with_name("train.csv").open(newline="", encoding="utf-8") as file:
    _, *rows = csv.reader(file)
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)).fit(*zip(*rows, strict=True))


def intent(texts: list[str]) -> list[dict[str, float]]:
    return [dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(texts)]
