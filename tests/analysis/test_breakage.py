import pytest
from hypothesis import given
from hypothesis import strategies as st

from raybench._analysis.breakage import breakage, class_drops
from raybench._analysis.excerpts import LENGTH, excerpt
from raybench._analysis.pairs import Pair
from tests.made_up_store import MadeUp, job_of


def marked(pieces):
    return "".join(f"[{text}]" if touched else text for text, touched in pieces)


def pair_of(results):
    return Pair.of(results, results.curves[0], 10)


def plain(pieces):
    return "".join(text for text, _ in pieces)


@pytest.fixture
def results(tmp_path):
    """Typos turn every `salary` into `apply`, and mend the one mistake made on clean text."""

    def answers(cell, gold):
        if cell.test_level:
            return [label.replace("salary", "apply") for label in gold]
        return [*gold[:-1], "interview"]

    return MadeUp(40, answers=answers).results(job_of(models=["m"]), tmp_path)


def test_the_class_that_suffers_most_comes_first(results):
    worst, second, *_ = class_drops(pair_of(results), results.curves[0])
    assert (worst.name, worst.support, worst.clean, worst.noisy) == ("salary", 10, 1, 0)
    assert (second.name, second.noisy) == ("apply", pytest.approx(2 / 3))


def test_each_example_is_shown_with_its_own_text_and_answers(results):
    found = breakage(pair_of(results), most=3)
    assert (found.examples, found.broken, found.mended, len(found.sample)) == (40, 10, 1, 3)
    shard = results.plan.predictions[results.all[0].cell.prediction].shard
    [clean] = results.store.shard_parts(shard)
    labels = {row["text"]: row["label"] for row in clean.to_pylist()}
    for example in found.sample:
        assert labels[plain(example.texts["text"].written)] == "salary"
        assert example.texts["text"].has_typos
        assert (example.gold, example.before, example.after) == ("salary", "salary", "apply")


def test_the_counts_outlive_the_texts(results):
    results.store.for_writing().files.remove_folder("shards")
    found = breakage(pair_of(results), most=3)
    assert (found.broken, found.sample) == (10, None)


@pytest.mark.parametrize(
    ("typed", "shown_written", "shown_typed"),
    [
        ("my cafe card", "my caf[é] card", "my caf[e] card"),
        ("my café crd", "my café c[a]rd", "my café c[]rd"),
        ("my café cardx", "my café card", "my café card[x]"),
    ],
)
def test_typos_are_marked(typed, shown_written, shown_typed):
    found = excerpt("my café card", typed)
    assert (marked(found.written), marked(found.typed)) == (shown_written, shown_typed)


def test_a_long_text_is_cut_around_its_focus_in_whole_words():
    written = "filler " * 500 + "answer" + " filler" * 500
    typed = written.replace("filler", "filer", 100).replace("answer", "amswer")
    shown = marked(excerpt(written, typed, focus=3500).typed)
    assert set(shown.split()) == {"…", "filler", "a[m]swer"}
    assert len(shown) < LENGTH + 30


@given(st.text("ab é", max_size=40), st.text("ab é", max_size=40))
def test_short_texts_are_shown_whole(written, typed):
    found = excerpt(written, typed)
    assert (plain(found.written), plain(found.typed)) == (written, typed)
