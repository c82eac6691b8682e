"""Several labels in a cell, the count of each class, and notes on labels that look mistaken."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raybench._errors import InputError
from raybench._tasks.roles import MULTILABEL, NER


@pytest.fixture
def labelled(write):
    """A CSV file with these cells as its labels."""

    def labelled(*cells, name="a.csv"):
        quoted = (cell.replace('"', '""') for cell in cells)
        return write(name, "text,label\n" + "".join(f'{n},"{c}"\n' for n, c in enumerate(quoted)))

    return labelled


def test_a_split_counts_its_classes_in_the_order_of_its_labels(labelled, load):
    split = load(labelled("10", "2", "10")).dataset.test
    assert list(split.counts.items()) == [("2", 1), ("10", 2)]


def test_a_split_counts_entities_and_not_tokens(cases, load):
    split = load(cases / "iob1.conll", NER).dataset.test
    assert list(split.counts.items()) == [("LOC", 1), ("PER", 2)]


@pytest.mark.parametrize(
    "cells",
    [
        ("joy,fear", "", "joy"),
        ("joy, fear, joy,", " ", "joy"),
        ('["joy", "fear"]', "[]", '["joy"]'),
        ("['joy', 'fear']", "[]", "['joy']"),
        ("['joy' 'fear']", "[]", "['joy']"),
        ("joy,JOY,fear", "", "joy"),
    ],
)
def test_several_labels_are_the_same_however_a_cell_holds_them(cells, labelled, write, load):
    expected = [["fear", "joy"], [], ["joy"]]
    records = [{"text": n, "label": labels} for n, labels in enumerate(expected)]
    loaded = load(labelled(*cells), MULTILABEL)
    assert loaded.column("label") == expected
    assert loaded.dataset.test.counts == {"fear": 1, "joy": 2}
    assert loaded.dataset.test == load(write("a.jsonl", records), MULTILABEL).dataset.test


def test_a_list_of_class_labels_gets_its_names(tmp_path, load):
    feature = {"feature": {"names": ["joy", "fear"], "_type": "ClassLabel"}, "_type": "List"}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    table = pa.table({"text": ["a", "b"], "label": [[0, 1], []]}, metadata=metadata)
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert load(path, MULTILABEL).column("label") == [["fear", "joy"], []]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("[0, 1, 0]", "a flag for each class"), ("['a', 'b'", "Write it as"), ("", "no example has")],
)
def test_cells_that_name_no_labels_are_refused(cell, message, labelled, load):
    with pytest.raises(InputError, match=message):
        load(labelled(cell), MULTILABEL)


def test_a_rare_label_among_several_is_split_and_sampled(labelled, load):
    path = labelled(*["joy"] * 90, *["joy,fear"] * 5, *[""] * 5)
    whole = load(shape=MULTILABEL, train=path).dataset
    assert (whole.test.rows, whole.test.counts) == (20, {"fear": 1, "joy": 19})
    assert (whole.train.rows, whole.train.counts) == (80, {"fear": 4, "joy": 76})
    sample = load(path, MULTILABEL, test_limit=3).dataset.test
    assert (sample.rows, sample.labels) == (3, ("fear", "joy"))


def test_classification_takes_a_list_of_one_label_and_no_more(labelled, load):
    assert load(labelled('["a"]', "['b']", "[3]", "[PAD]")).column("label") == [*"ab3", "[PAD]"]
    with pytest.raises(InputError, match=r"line 3: .*`task: multilabel`"):
        load(labelled('["a"]', '["a", "b"]'))


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["joy", "fear", "joy, fear"], "2 labels in all.* 3 classes.*give `task: multilabel`.$"),
        (["8", "20", "[8, 20]"], "`task: multilabel`"),
        (["a|b", "b|c", "a|c"], "`task: multilabel` and join them with commas"),
        (["0", "1", "2", "-1"], "'-1', on 1 of 4 examples"),
        (["0", "1"] * 20 + ["-1"], "'-1', on 1 of 41 examples"),
        (["entailment", "neutral", "-"], "'-', on 1 of 3 examples"),
        (["top-up", "top_up", "card"], "kept apart: 'top-up', 'top_up'. "),
        (["OK", "\uff2f\uff2b"], "kept apart: 'OK', '\uff2f\uff2b'"),
    ],
)
def test_labels_that_look_mistaken_are_kept_and_noted(cells, note, labelled, load):
    loaded = load(labelled(*cells))
    assert loaded.column("label") == cells
    assert re.search(note, loaded.notes)


@pytest.mark.parametrize(
    "cells",
    [
        ["Food, drink", "Food", "Paris, France", "Lyon, France"],
        ["[0,10]", "(10,20]"],
        ["-1", "0", "1"],
        ["-2", "-1", "0", "1", "2"],
        ["1.5", "15", "+", "-"],
    ],
)
def test_honest_commas_and_scales_get_no_note(cells, labelled, load):
    loaded = load(labelled(*cells))
    assert (loaded.column("label"), loaded.notes) == (cells, "")
