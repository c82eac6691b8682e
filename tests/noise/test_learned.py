"""`kind: learned`: what it learns, and the promises that it shares with every kind."""

import hashlib
import json
import random
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from benchmarks import real_pairs
from raybench import InputError, add_noise
from raybench._estimate.corrections import from_corrections
from raybench._noise import load_noise
from raybench._noise.chunk import chunks
from raybench._noise.hashing import row_keys
from raybench._noise.learned import typist
from raybench._noise.learned.places import Places
from raybench._tasks import TASKS
from raybench._tasks.roles import ARROW_TYPES
from raybench._tasks.tags import entities, retag
from tests.typists import SENTENCES, save_profile, save_sloppy_profile

MANY = SENTENCES * 10


#: As release 0.2.0 saved it.
FORMAT_1 = Path(__file__).with_name("format-1-profile.json")


@pytest.fixture(scope="module", params=[1, 2], ids="format {}".format)
def profile(request, tmp_path_factory):
    return (
        FORMAT_1 if request.param == 1 else save_sloppy_profile(tmp_path_factory.mktemp("profile"))
    )


def typed_by(profile, texts, level, **options):
    return add_noise(texts, level, kind="learned", profile=profile, **options)


def applied(profile, texts, level, rows=None):
    rows = np.arange(len(texts)) if rows is None else rows
    noise = load_noise("learned", profile=profile)
    return noise.apply(pa.array(texts, pa.string()), level, seed=0, split="", field="", rows=rows)


def test_a_saved_profile_writes_what_it_wrote():
    typed = json.dumps(typed_by(FORMAT_1, SENTENCES, 10))
    assert hashlib.sha256(typed.encode()).hexdigest()[:16] == "ae569625ee29c742"


@pytest.mark.parametrize("level", [1, 5, 10])
def test_the_level_is_exact_on_average(profile, level):
    edited, size = applied(profile, MANY * 3, level), 3 * sum(map(len, MANY))
    assert 100 * edited.edits.sum() / size == pytest.approx(level, rel=0.04)
    measured = sum(map(OSA.distance, MANY * 3, edited.texts.to_pylist()))
    assert measured == pytest.approx(edited.edits.sum(), rel=0.05)


@pytest.mark.parametrize("regularity", [0, 60, 100])
def test_slips_nest(tmp_path, regularity):
    content = json.loads(FORMAT_1.read_text()) | {"regularity": regularity}
    (tmp_path / "own.json").write_text(json.dumps(content))
    noise = load_noise("learned", profile=tmp_path / "own.json")
    [(_, chunk)] = chunks(pa.array(SENTENCES))
    keys, kept = row_keys(0, "", "", np.arange(len(SENTENCES))), np.zeros(len(chunk.codes), bool)

    def edits(level):
        made, _ = typist.slips(
            chunk, Places.of(chunk), noise._odds, kept, keys, np.full(len(keys), level)
        )
        written = (part.tobytes() for part in np.split(made.codes, np.cumsum(made.new)[:-1]))
        return set(zip(made.starts.tolist(), made.old.tolist(), written, strict=True))

    assert set() < edits(1) < edits(3) < edits(10) < edits(25) < edits(60)


def test_a_texts_typos_depend_only_on_its_row(profile):
    whole = applied(profile, MANY, 10).texts.to_pylist()
    rows = np.arange(5, len(MANY), 97)
    assert applied(profile, [MANY[at] for at in rows], 10, rows).texts.to_pylist() == whole[5::97]


@given(st.lists(st.text(max_size=30), max_size=4), st.sampled_from([0, 5, 100]))
def test_any_text_takes_it_and_keeps_its_line_breaks(profile, texts, level):
    edited = applied(profile, texts, level)
    for old, new, edits in zip(texts, edited.texts.to_pylist(), edited.edits, strict=True):
        assert OSA.distance(old, new) <= edits
        assert old.count("\n") == new.count("\n")
        assert level or old == new


def test_matches_of_keep_stay_whole_words(profile):
    typed = typed_by(profile, ["see http://a.b/c now please"] * 200, 30, keep=r"http\S+")
    assert all(" http://a.b/c " in text for text in typed)
    assert len(set(typed)) > 100


def test_it_learns_what_is_confused_and_where(tmp_path):
    typed = [re.sub(r"e\b", "3", text, count=1) for text in SENTENCES]
    made = typed_by(
        save_profile(tmp_path / "p.json", typed, SENTENCES), ["the tree here"] * 3000, 2
    )
    changed = [text for text in made if text != "the tree here"]
    like = [text for text in changed if re.fullmatch("th[e3] tre[e3] her[e3]", text)]
    assert len(like) > 0.85 * len(changed) > 300


def test_it_learns_how_typos_cluster(tmp_path):
    typed = [
        noisy if at % 4 == 0 else text
        for at, (text, noisy) in enumerate(zip(SENTENCES, add_noise(SENTENCES, 8), strict=True))
    ]
    made = typed_by(save_profile(tmp_path / "p.json", typed, SENTENCES), MANY, 2)
    assert from_corrections(made, MANY).texts_untouched == pytest.approx(0.75, abs=0.04)


def test_one_pair_falls_back_on_the_keyboard(tmp_path):
    made = typed_by(save_profile(tmp_path / "p.json", ["tge end"], ["the end"]), ["qqqq"] * 999, 10)
    assert set("".join(made)) == set("qwa")


def test_it_works_in_a_script_without_spaces_or_a_layout(tmp_path):
    chance = random.Random(0)
    meant = ["".join(chance.choices("我们在这里工作的地方很好", k=30)) for _ in range(300)]
    typed = [text.replace("在", "再", 1) for text in meant]
    made = typed_by(save_profile(tmp_path / "p.json", typed, meant), meant * 5, 3)
    assert from_corrections(made, meant * 5).level == pytest.approx(3, rel=0.1)
    assert set("".join(made)) == set("".join(typed))
    assert "".join(made).count("再") > 0.7 * 5 * "".join(typed).count("再")


def test_the_profile_holds_counts_and_no_words(tmp_path):
    saved = save_profile(tmp_path / "p.json", ["Zorblax zorblax owes 4711"], ["Zorblax owes 4712"])
    assert not re.search("zo|orb|owes|471", saved.read_text().lower())


@pytest.mark.parametrize(
    "change",
    [{"format": 3}, {"slips": {"explode": 1}}, {"clustering": []}, {"places": {"a": -1}}, {"x": 1}],
)
def test_a_damaged_profile_is_refused(profile, tmp_path, change):
    (tmp_path / "p.json").write_text(json.dumps(json.loads(profile.read_text()) | change))
    with pytest.raises(InputError, match="not a profile of typos"):
        typed_by(tmp_path / "p.json", ["text"], 5)


def test_the_kind_and_the_profile_go_together(profile):
    for options in {"kind": "learned"}, {"profile": profile}:
        with pytest.raises(InputError, match="go together"):
            add_noise(["text"], 5, **options)


@pytest.mark.parametrize(
    ("text", "spans", "tags"),
    [
        ("in Ne w York", [(0, 2), (3, 7), (8, 12)], ["O", "B-LOC", "I-LOC", "I-LOC"]),
        ("inNew York", [(0, 2), (2, 5), (6, 10)], ["B-LOC", "I-LOC"]),
        ("in Ne NewYork", [(0, 2), (6, 9), (9, 13)], ["O", "O", "B-LOC"]),
    ],
)
def test_tags_follow_words_that_are_split_joined_or_added(text, spans, tags):
    assert retag(text, spans, ["O", "B-LOC", "I-LOC"]) == (text.split(), tags)


def test_entities_keep_their_words(profile):
    tokens = ["we", "met", "Ada", "Byron", "last", "night", "in", "Oslo", "."]
    tags = ["O", "O", "B-PER", "I-PER", "O", "O", "O", "B-LOC", "O"]
    table, task = pa.table({"tokens": [tokens] * 500, "tags": [tags] * 500}), TASKS["ner"]
    edited = applied(profile, task.texts(table, "tokens").to_pylist(), 10)
    rows = task.rewrite(table, "tokens", edited).to_pylist()
    assert {len(row["tokens"]) for row in rows} >= {8, 9, 10}
    for row, text, edits in zip(rows, edited.texts.to_pylist(), edited.edits, strict=True):
        assert (row["tokens"], len(row["tags"])) == (text.split(), len(text.split()))
        found = {kind: " ".join(row["tokens"][a:b]) for kind, a, b in entities(row["tags"])}
        assert set(found) == {"PER", "LOC"}
        assert OSA.distance(found["LOC"], "Oslo") <= 3 * edits


def test_answers_keep_their_place(profile):
    answers = pa.array([{"text": ["Ada Byron"], "answer_start": [7]}] * 500, ARROW_TYPES["answers"])
    table = pa.table({"context": ["we met Ada Byron last night"] * 500, "answers": answers})
    edited = applied(profile, table["context"].to_pylist(), 10)
    rows = TASKS["qa"].rewrite(table, "context", edited).to_pylist()
    for row, edits in zip(rows, edited.edits, strict=True):
        [text], [start] = row["answers"].values()
        assert row["context"].startswith(text, start)
        assert OSA.distance(text, "Ada Byron") <= edits


@pytest.mark.parametrize("name", ["keystrokes", "ruspellru"])
def test_it_matches_people_that_it_was_not_learned_from(real_data, tmp_path, name):
    first, second = (list(zip(*half, strict=True)) for half in getattr(real_pairs, name)(real_data))
    real, meant = from_corrections(*second), second[1] * (10_000 // len(second[1]) or 1)
    typed = typed_by(save_profile(tmp_path / "p.json", *first), meant, round(real.level, 1))
    made = from_corrections(typed, meant)
    assert made.mix == pytest.approx(real.mix, abs=0.05)
    assert made.subjects == pytest.approx(real.subjects, abs=0.05)
    assert made.texts_untouched == pytest.approx(real.texts_untouched, abs=0.05)
    assert made.words_spoiled == pytest.approx(real.words_spoiled, rel=0.1)
