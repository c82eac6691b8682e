"""`raybench probe`, on models whose truth is planted."""

import json
import random
import shlex
import string
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from typer.testing import CliRunner

import raybench
from raybench import InputError
from raybench._cli import app
from raybench._data import each_text
from raybench._noise import load_noise
from raybench._probe.sample import WORDS, choose_texts, make_sample
from tests.tiny_models import save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long

MESSAGES = Path(raybench.__file__).parent / "_demo" / "messages.txt"


def invoke(line):
    done = CliRunner().invoke(app, shlex.split(f"probe {line}"), catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def rows_of(line):
    return json.loads(invoke(f"{line} --format json"))


def write(path, lines):
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """Of made-up words, with and without capitals. No two are made of the same letters."""
    draw = random.Random(0)
    letters = sorted({"".join(sorted(draw.sample(string.ascii_lowercase, 6))) for _ in range(80)})
    words = [*letters, *map(str.capitalize, letters)]
    lines = (" ".join(draw.choices(words, k=draw.randint(3, 9))) for _ in range(100))
    return write(tmp_path_factory.mktemp("texts") / "texts.txt", lines)


@pytest.fixture(scope="module")
def blind_to_order(tmp_path_factory):
    """It reads letter by letter and knows no positions, so swapped letters change nothing."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    tokens += [f"##{letter}" for letter in string.ascii_lowercase]
    tokenizer = transformers.BertTokenizer(vocab={token: at for at, token in enumerate(tokens)})
    folder = save_tiny_model(tmp_path_factory.mktemp("planted"), tokenizer=tokenizer)
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        model.embeddings.position_embeddings.weight.zero_()
        model.embeddings.word_embeddings.weight[31:] = model.embeddings.word_embeddings.weight[5:31]
    model.save_pretrained(folder)
    return folder


def test_a_model_that_ignores_the_typos_recovers_everything_but_not_the_control(
    texts, blind_to_order, tiny_bert
):
    rows = rows_of(f"{texts} {blind_to_order} {tiny_bert} --kind swap")
    planted, other = rows[:3], rows[3:]
    assert [(row["layer"], row["recovered"], row["high"]) for row in planted] == [
        (layer, 1, 1) for layer in range(3)
    ]
    assert all(row["control"] < 0.05 and row["token_ratio"] == 1 for row in planted)
    for row in other:
        assert row["low"] < row["recovered"] < row["high"] < 0.8
        assert 0 < row["gap_low"] < row["gap"] == pytest.approx(1 - row["recovered"])


def test_random_layers_recover_little_more_than_their_embeddings(tiny_bert):
    embeddings, *layers = rows_of(f"{MESSAGES} {tiny_bert}")
    assert embeddings["recovered"] < 0.8
    assert all(row["recovered"] < embeddings["recovered"] + 0.03 for row in layers)


def test_the_gap_is_paired_so_a_model_is_exactly_level_with_its_copy(texts, tiny_bert):
    rows = rows_of(f"{texts} {tiny_bert} {tiny_bert}/.")
    best = max(rows[3:], key=lambda row: row["recovered"])
    assert best["high"] - best["low"] > 0.05
    assert best["gap_low"] == best["gap_high"] == 0


@pytest.mark.parametrize("architecture", ["roberta", "xlnet", "t5", "llama"])
def test_each_kind_of_model_gives_what_a_plain_loop_gives(
    tmp_path, texts, architecture, monkeypatch
):
    monkeypatch.setattr("raybench._systems.word_vectors.precision_for", lambda *_, gpu: "fp32")
    is_decoder = architecture == "llama"
    folder = (save_tiny_decoder if is_decoder else save_tiny_model)(tmp_path, architecture)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    model = model.encoder if architecture == "t5" else model
    start = tokenizer.bos_token * is_decoder if tokenizer.bos_token else ""

    def vectors(lines):
        """The last layer's, one text at a time and with no padding."""
        for line in lines:
            encoded, at = tokenizer(start + line, return_tensors="pt"), len(start)
            states = model(input_ids=encoded["input_ids"]).last_hidden_state[0].detach().numpy()
            for word in line.split():
                own = [
                    index
                    for index, (first, last) in enumerate(encoded.encodings[0].offsets)
                    if first < at + len(word) and last > at
                ]
                yield states[own].mean(axis=0)
                at += len(word) + 1

    clean = choose_texts(texts.read_text().splitlines())
    noisy = raybench.add_noise(clean, 10)
    meant, typed = (np.array(" ".join(side).lower().split()) for side in (clean, noisy))
    before, after = np.array(list(vectors(clean))), np.array(list(vectors(noisy)))
    before, after = ((side - before.mean(axis=0)) / before.std(axis=0) for side in (before, after))
    shift = (after - before)[meant != typed].mean(axis=0)
    tokens = [sum(len(tokenizer.tokenize(line)) for line in side) for side in (clean, noisy)]

    last = rows_of(f"{texts} {folder}")[-1]
    for column, found in ("recovered", after - shift), ("uncentred", after):
        nearest = (found @ before.T / np.linalg.norm(before, axis=1)).argmax(axis=1)
        assert last[column] == pytest.approx((meant[nearest] == meant)[meant != typed].mean())
    assert last["token_ratio"] == pytest.approx(tokens[1] / tokens[0])


@pytest.mark.parametrize("kind", ["people", "chat", "speech", "scan", "delete", "insert"])
def test_only_words_with_other_letters_count_and_the_control_changes_one_a_text(kind):
    sample = make_sample(choose_texts(each_text(MESSAGES, None)), load_noise(kind), 10)

    def marked(side):
        both = zip(side.texts, side.spans, strict=True)
        found = [text[start:end].lower() for text, spans in both for start, end in spans]
        return list(zip(np.array(sample.words)[side.origins], found, strict=True))

    assert WORDS <= len(sample.words) < WORDS + 50
    assert all(meant == found for meant, found in marked(sample.clean))
    assert all(meant != found.strip() != "" for meant, found in marked(sample.noisy))
    assert not any(set(meant) & set(found) for meant, found in marked(sample.control))
    assert list(sample.control.counts) == list(np.minimum(sample.noisy.counts, 1))


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(lines):
        path = write(tmp_path / "large.txt", (f"message {n} of so many" for n in range(lines)))
        tracemalloc.start()
        try:
            choose_texts(each_text(path, None))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(90_000) < 1.2 * peak(30_000)


@pytest.mark.parametrize(
    ("name", "opening"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml"), ("a.png", b"\x89PNG")]
)
def test_the_chart_is_of_the_kind_that_its_name_says(tmp_path, texts, tiny_bert, name, opening):
    assert "Each model's best layer" in invoke(f"{texts} {tiny_bert} -o {tmp_path / name}")
    assert (tmp_path / name).read_bytes().startswith(opening)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([f"我的卡在哪里，第{n}次问了" for n in range(99)], "", "no spaces between words"),
        (["where is my card"] * 99, "", "too small: it has 1 distinct text"),
        ([], "", "too small: it has 0 distinct texts"),
        ([f"где моя карта {n}" for n in range(99)], "", "another --layout"),
        ([f"where is my card {n}" for n in range(99)], "--level 0", "misspells 0 .* --level"),
        ([], "-o chart.jpg", "End the name in .pdf, .svg or .png"),
        ([f"where is my card {n}" for n in range(99)], "bot.py:intent", "neither a folder nor"),
    ],
)
def test_bad_input_is_named(tmp_path, tiny_bert, lines, options, message):
    with pytest.raises(InputError, match=message):
        invoke(f"{write(tmp_path / 'texts.txt', lines)} {tiny_bert} {options}")


def test_a_tokenizer_with_no_offsets_is_named(tmp_path, texts):
    folder = save_tiny_model(tmp_path, "t5", tokenizer=transformers.ByT5Tokenizer())
    with pytest.raises(InputError, match=f"{folder}: its tokenizer gives no offsets"):
        invoke(f"{texts} {folder}")
