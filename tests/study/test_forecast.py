"""What `plan` says of the data, and of the work to come."""

import re

import pytest

from raybench import Job
from raybench._store.pins import Purpose
from raybench._study.forecast import forecast, what_was_read
from raybench._study.preparing import to_do
from raybench._study.reading import read_results
from tests.studies import DATA, job_keys, run_here
from tests.tiny_models import LAYERS, WIDTH


def planned(store, *arguments, **keys):
    return read_results(Job(**job_keys(*arguments, **keys)), store, Purpose.PLAN)


def test_it_shows_the_examples_and_classes_of_each_split(tmp_path, tiny_bert):
    assert list(what_was_read(planned(tmp_path, tiny_bert).plan)) == [
        "intents, train: 48 examples, 3 labels: "
        "'ask_location' 16, 'ask_pay' 16, 'not_interested' 16",
        "intents, test: 24 examples, 3 labels: 'ask_location' 8, 'ask_pay' 8, 'not_interested' 8",
    ]


def test_the_work_follows_from_the_text_and_the_model(tmp_path, tiny_bert):
    [trial] = to_do(planned(tmp_path, tiny_bert, [0]))
    texts = [
        line.rpartition(",")[0] for line in (DATA / "intents-train.csv").read_text().split("\n")
    ]
    tokens, weights = len("".join(texts)) / 4.3 + 2 * 48, LAYERS * 8 * WIDTH**2
    assert trial.training.steps == 4 * 48 / 8
    assert trial.training.operations == pytest.approx(6 * 4 * tokens * weights, rel=0.05)


def test_it_counts_only_what_is_left(tmp_path, tiny_bert):
    work, disk, time = forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))
    assert work == "Work to do: 1 fine-tune and 2 test sets to answer."
    assert re.fullmatch(r"Disk: about \d MB in the store\.", disk)
    assert re.match(r"Time: roughly .* on this machine.* on one H100.* a factor of two", time)

    run_here(Job(**job_keys(tiny_bert, protocols=["clean"])), tmp_path)
    assert list(forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))) == []
    more = planned(tmp_path, tiny_bert, [0, 5, 20], protocols=["clean"])
    assert next(forecast(more)) == "Work to do: 1 test set to answer."
