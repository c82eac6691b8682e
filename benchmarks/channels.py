"""How well each channel's noise predicts what the real thing costs a model.

python -m benchmarks.channels --data FOLDER [--only NAME ...] [--words-only]

Every profile is tested on pairs that it was not learned from, at the level of those pairs.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import OSA
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import paired_cosine_distances

from benchmarks import real_pairs, scanning
from benchmarks.options import data_parser
from benchmarks.real_pairs import Pair, pairs_in, records
from raybench import add_noise
from raybench._estimate.learning import learn

SEEDS, TOPICS, MOST_TESTED, RESAMPLES = 5, 10, 2000, 2000


@dataclass
class Source:
    #: Each is the pairs to learn from, and the pairs to test on.
    folds: list[tuple[list[Pair], list[Pair]]]
    #: The older kind that is nearest, and the built-in profile if that never saw this source.
    fixed: str
    built_in: str | None = None
    #: Each clean text's class, or else the paragraph that it asks about and all the paragraphs.
    labels: dict[str, str] | None = None
    paragraphs: tuple[dict[str, int], list[str]] | None = None


def keystrokes(data):
    """The two sides share no typist and no sentence."""
    first, second = real_pairs.keystrokes(data)
    learned = set(sorted({meant for _, meant in first})[::2])
    tested = [pair for pair in second if pair[1] not in learned]
    return Source([([pair for pair in first if pair[1] in learned], tested)], "typing", "people")


def noiseqa(data, side, built_in=None):
    halves, found = real_pairs.noiseqa(data, side), real_pairs.paragraphs(data, "test")
    asked = {
        q["question"].strip(): at for at, paragraph in enumerate(found) for q in paragraph["qas"]
    }
    paragraphs = asked, [paragraph["context"] for paragraph in found]
    return Source([halves, halves[::-1]], "typing", built_in, paragraphs=paragraphs)


def spoken(data, name):
    train, *others = (f"speech/{name}-{split}.jsonl" for split in ("train", "valid", "test"))
    labels = {
        row["clean"].strip(): row["label"] for f in (train, *others) for row in records(data / f)
    }
    return Source([(pairs_in(data, train), pairs_in(data, *others))], "typing", labels=labels)


def in_halves(pairs, fixed, built_in):
    return Source([(pairs[::2], pairs[1::2])], fixed, built_in)


def in_files(data, learned, tested, fixed):
    return Source([(pairs_in(data, learned), pairs_in(data, tested))], fixed)


SOURCES = {
    "keystrokes": keystrokes,
    "noiseqa-typed": lambda data: noiseqa(data, "typed"),
    "tweets": lambda data: in_files(
        data, "chat/tweets-train.jsonl", "chat/tweets-dev.jsonl", "typing"
    ),
    "hinglish": lambda data: in_halves(pairs_in(data, "chat/hinglish.jsonl.gz"), "typing", "chat"),
    "atis": lambda data: spoken(data, "atis"),
    "trec": lambda data: spoken(data, "trec6"),
    "noiseqa-spoken": lambda data: noiseqa(data, "spoken", "speech"),
    "conll-scans": lambda data: in_files(
        data, "ocr/conll-dev.jsonl.gz", "ocr/conll-test.jsonl.gz", "ocr"
    ),
    "banking-scans": lambda data: in_halves(scanning.scanned_messages(data), "ocr", "scan"),
}


def by_words(texts):
    return TfidfVectorizer(sublinear_tf=True).fit(texts).transform


def by_transformer(_):
    from sentence_transformers import SentenceTransformer

    model, known = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"), {}

    def embed(texts):
        new = list(set(texts) - known.keys())
        known.update(zip(new, model.encode(new, batch_size=64), strict=True))
        return np.array([known[text] for text in texts])

    return embed


def scorers(source, model):
    """By its name, each function from some texts and their clean versions to a score for each."""
    if source.paragraphs:
        asked, paragraphs = source.paragraphs
        documents = (embed := model(paragraphs))(paragraphs)

        def ndcg(texts, clean):
            scores = embed(texts) @ documents.T
            scores = scores.toarray() if hasattr(scores, "toarray") else scores
            own = scores[range(len(texts)), [asked[text] for text in clean]]
            rank = (scores >= own[:, None]).sum(axis=1)
            return (rank <= 10) / np.log2(rank + 1)

        return {"nDCG@10": ndcg}

    train = list(dict.fromkeys(meant.strip() for _, meant in source.folds[0][0]))[:4000]
    vectors = (embed := model(train))(train)
    labels = (
        [source.labels[t] for t in train]
        if source.labels
        else KMeans(TOPICS, random_state=0).fit_predict(vectors)
    )
    classifier = LogisticRegression(C=10, max_iter=1000).fit(vectors, labels)

    def probability(texts, clean):
        """Of the right class, or without labels of the topic that the clean text gets."""
        right = (
            np.array([source.labels[t] for t in clean])
            if source.labels
            else classifier.predict(embed(clean))
        )
        return (
            classifier.predict_proba(embed(texts)) * (right[:, None] == classifier.classes_)
        ).sum(1)

    def similarity(texts, clean):
        """No labels are needed for how near a text's vector stays to the clean text's."""
        return paired_cosine_distances(embed(texts), embed(clean)) * -1

    if source.labels:
        return {"right class": probability}
    return {"similarity": similarity, "topic": probability}


def versions(source, folder):
    """The clean texts, the real ones, and for each noise a list of texts for each seed."""
    clean, real, noisy = [], [], {}
    for learned, tested in source.folds:
        tested = tested[
            :: -(-len(tested) // (MOST_TESTED * 4 if source.built_in == "people" else MOST_TESTED))
        ]
        typed, meant = ([text.strip() for text in side] for side in zip(*tested, strict=True))
        (profile := folder / "profile.json").write_text(
            learn(*zip(*learned, strict=True)).to_json()
        )
        level = round(level_of(typed, meant), 1)
        kinds = {source.fixed: {}, "learned": {"profile": profile}} | (
            {source.built_in: {}} if source.built_in else {}
        )
        for kind, options in kinds.items():
            for seed, texts in enumerate(noisy.setdefault(kind, [[] for _ in range(SEEDS)])):
                texts += add_noise(meant, level, kind=kind, seed=seed, **options)
        clean, real = clean + meant, real + typed
    return clean, real, noisy


def level_of(typed, meant):
    return 100 * sum(map(OSA.distance, typed, meant)) / sum(map(len, meant))


def ratio(predicted, real):
    """Of two mean losses, with the 95% interval of a paired bootstrap over the texts."""
    drawn = np.random.default_rng(0).integers(len(real), size=(RESAMPLES, len(real)))
    low, high = np.percentile(predicted[drawn].sum(1) / real[drawn].sum(1), [2.5, 97.5])
    return f"{predicted.sum() / real.sum():.2f} ({low:.2f} to {high:.2f})"


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--words-only", action="store_true", help="leave out the transformer")
    arguments = parser.parse_args()
    models = {"words": by_words} | ({} if arguments.words_only else {"MiniLM": by_transformer})
    print("| Source | Level | Model | Real loss | Older kind | Learned | Built-in |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in arguments.only:
        source = SOURCES[name](arguments.data)
        with tempfile.TemporaryDirectory() as folder:
            clean, real, noisy = versions(source, Path(folder))
        made = ", ".join(f"{level_of(seeds[0], clean):.1f}" for seeds in noisy.values())
        scores = {
            f"{model_name}, {measure}": score
            for model_name, model in models.items()
            for measure, score in scorers(source, model).items()
        }
        for model_name, score in scores.items():
            before = score(clean, clean)
            lost = before - score(real, clean)
            ratios = [
                ratio(before - np.mean([score(texts, clean) for texts in seeds], axis=0), lost)
                for seeds in noisy.values()
            ]
            cells = [
                name,
                f"{level_of(real, clean):.1f} ({made})",
                model_name,
                f"{lost.mean():.4f}",
                *ratios,
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
