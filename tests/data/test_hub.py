"""The catalogue's data sets, through `datasets`, from folders laid out as they are on the Hub."""

import gzip
import os

import datasets
import pytest
import yaml
from datasets import ClassLabel, Features, List, Value
from huggingface_hub import DatasetInfo, HfApi

from raybench._errors import InputError
from raybench._job.catalogue import DATASETS
from raybench._tasks import TASKS

TEXT, INDEX = Value("string"), Value("int32")
TAGS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC", "B-MISC", "I-MISC"]
ANSWERS = {"text": ["Oslo"], "answer_start": [3]}

#: For each: its config, its splits with any hidden label, its columns, and the example they give.
LAYOUTS = {
    "sst2": (
        "sst2",
        {"train": {}, "validation": {}, "test": {"label": -1}},
        {
            "sentence": (TEXT, "a gem "),
            "label": (ClassLabel(names=["negative", "positive"]), 1),
            "idx": (INDEX, 0),
        },
        ("a gem ", "positive"),
    ),
    "stsb": (
        "stsb",
        {"train": {}, "validation": {}, "test": {"label": -1.0}},
        {
            "sentence1": (TEXT, "He left."),
            "sentence2": (TEXT, "He went."),
            "label": (Value("float32"), 4.75),
            "idx": (INDEX, 0),
        },
        ("He left.", "He went.", 4.75),
    ),
    "imdb": (
        "plain_text",
        {"train": {}, "test": {}, "unsupervised": {"label": -1}},
        {"text": (TEXT, "Dull.<br />"), "label": (ClassLabel(names=["neg", "pos"]), 0)},
        ("Dull.<br />", "neg"),
    ),
    "squad2": (
        "squad_v2",
        {"train": {}, "validation": {}},
        {
            "id": (TEXT, "56be"),
            "title": (TEXT, "Norway"),
            "context": (TEXT, "In Oslo."),
            "question": (TEXT, "Where?"),
            "answers": ({"text": List(TEXT), "answer_start": List(INDEX)}, ANSWERS),
        },
        ("Where?", "In Oslo.", ANSWERS),
    ),
    "billsum": (
        "default",
        {"train": {}, "test": {}, "ca_test": {}},
        {"text": (TEXT, "SECTION 1."), "summary": (TEXT, "A bill."), "title": (TEXT, "An Act")},
        ("SECTION 1.", ["A bill."]),
    ),
    "conll2003": (
        "conll2003",
        {"train": {}, "validation": {}, "test": {}},
        {
            "id": (TEXT, "0"),
            "tokens": (List(TEXT), ["EU", "rejects", "Peter", "Blackburn"]),
            "pos_tags": (List(ClassLabel(names=["NNP", "VBZ"])), [0, 1, 0, 0]),
            "ner_tags": (List(ClassLabel(names=TAGS)), [3, 0, 1, 2]),
        },
        (["EU", "rejects", "Peter", "Blackburn"], ["B-ORG", "O", "B-PER", "I-PER"]),
    ),
    "arc-easy": (
        "ARC-Easy",
        {"train": {}, "test": {}, "validation": {}},
        {
            "id": (TEXT, "Mercury_1"),
            "question": (TEXT, "Which is a gas?"),
            "choices": (
                {"text": List(TEXT), "label": List(TEXT)},
                {"text": ["ice", "steam"], "label": ["1", "2"]},
            ),
            "answerKey": (TEXT, "2"),
        },
        ("Which is a gas?", ["ice", "steam"], 1),
    ),
    "piqa": (
        "default",
        {"train": {}, "validation": {}, "test": {"label": -1}},
        {
            "goal": (TEXT, "To dry a cup"),
            "sol1": (TEXT, "use a towel"),
            "sol2": (TEXT, "use a hose"),
            "label": (ClassLabel(names=["0", "1"]), 0),
        },
        ("To dry a cup", ["use a towel", "use a hose"], 0),
    ),
    "gsm8k": (
        "main",
        {"train": {}, "test": {}},
        {"question": (TEXT, "Twice 3?"), "answer": (TEXT, "2 * 3 = 6\n#### 6")},
        ("Twice 3?", "2 * 3 = 6\n#### 6"),
    ),
}


@pytest.fixture
def from_hub(tmp_path, load, monkeypatch):
    """Lays a data set out with 1 row in its first split, 2 in its second, and so on."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def from_hub(name, **changes):
        config, splits, columns, _ = LAYOUTS[name]
        features = Features({column: feature for column, (feature, _) in columns.items()})
        (folder := tmp_path / name / config).mkdir(parents=True)
        for size, (split, hidden) in enumerate(splits.items(), 1):
            rows = [{column: value for column, (_, value) in columns.items()} | hidden] * size
            path = folder / f"{split}-00000-of-00001.parquet"
            datasets.Dataset.from_list(rows, features).to_parquet(path)
        files = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
        card = yaml.safe_dump({"configs": [{"config_name": config, "data_files": files}]})
        (folder.parent / "README.md").write_text(f"---\n{card}---\n")
        entry = DATASETS[name]
        keys = "config", "revision", "test_split", "aliases", "columns"
        settings = {key: getattr(entry, key) for key in keys}
        return load(shape=TASKS[entry.task].columns, hub=str(folder.parent), **settings | changes)

    return from_hub


@pytest.mark.parametrize("name", DATASETS)
def test_a_catalogue_data_set_gives_its_examples_with_named_labels(name, from_hub):
    loaded, example = from_hub(name), LAYOUTS[name][-1]
    assert loaded.examples("train") == [example]
    assert loaded.examples("test") == [example] * (3 if name == "conll2003" else 2)


@pytest.mark.parametrize("name", ["sst2", "stsb"])
def test_glues_test_split_is_refused(name, from_hub):
    with pytest.raises(InputError, match=r"split 'test'.*hidden.*validation"):
        from_hub(name, test_split="test")


@pytest.mark.parametrize("change", [{"test_split": "dev"}, {"config": "sst"}])
def test_a_wrong_split_or_config_is_refused_with_the_choices(change, from_hub):
    with pytest.raises(InputError, match=r"cannot load .*'(validation|sst2)'.*local files"):
        from_hub("sst2", **change)


def test_parquet_saved_by_datasets_keeps_its_label_names(tmp_path, from_hub, load):
    hub = from_hub("conll2003")
    path = tmp_path / "conll2003/conll2003/test-00000-of-00001.parquet"
    saved = load(path, TASKS["ner"].columns, columns={"tags": "ner_tags"})
    assert saved.dataset.test == hub.dataset.test


@pytest.mark.parametrize(("name", "pack"), [("test.csv", bytes), ("test.csv.gz", gzip.compress)])
def test_a_local_folder_edited_with_its_time_kept_is_read_again(
    name, pack, tmp_path, from_hub, load
):
    (folder := tmp_path / "mine").mkdir()
    for text in "old", "new":
        (folder / name).write_bytes(pack(f"text,label\n{text},a\n".encode()))
        os.utime(folder / name, (1e9, 1e9))
        assert load(hub=str(folder), with_train=False).column("text") == [text]


def test_every_split_is_read_at_one_commit_which_is_recorded(from_hub, load, monkeypatch, tmp_path):
    """The Hub's answer and its files are stand-ins, since no test may depend on the live one."""
    from_hub("sst2")
    real, asked, commit = datasets.load_dataset, [], "c0ffee" + "0" * 34

    def load_dataset(path, config, revision, **options):
        asked.append(revision)
        return real(str(tmp_path / "sst2"), config, **options)

    def dataset_info(_api, name, revision, timeout):
        assert (name, revision) == ("acme/reviews", "v2")
        return DatasetInfo(id=name, sha=commit)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(HfApi, "dataset_info", dataset_info)
    settings = {"config": "sst2", "test_split": "validation", "columns": {"text": "sentence"}}
    loaded = load(hub="acme/reviews", revision="v2", **settings)
    assert (loaded.dataset.commit, asked) == (commit, [commit, commit])
