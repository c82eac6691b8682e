"""What `plan` says of the data, and of the work to come."""

import re

from raybench import Job
from raybench._store import Purpose
from raybench._study.forecast import forecast, what_was_read
from raybench._study.reading import read_results
from tests.studies import job_keys, run_here


def planned(store, *arguments, **keys):
    return read_results(Job(**job_keys(*arguments, **keys)), store, Purpose.PLAN)


def test_it_shows_the_examples_and_classes_of_each_split(tmp_path, tiny_bert):
    assert list(what_was_read(planned(tmp_path, tiny_bert).plan)) == [
        "intents, train: 48 examples, 3 labels: "
        "'ask_location' 16, 'ask_pay' 16, 'not_interested' 16",
        "intents, test: 24 examples, 3 labels: 'ask_location' 8, 'ask_pay' 8, 'not_interested' 8",
    ]


def test_it_counts_only_what_is_left(tmp_path, tiny_bert):
    work, disk = forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))
    assert work == "Work to do: 1 fine-tune and 2 test sets to answer."
    assert re.fullmatch(r"Disk: about \d MB in the store\.", disk)

    run_here(Job(**job_keys(tiny_bert, protocols=["clean"])), tmp_path)
    assert list(forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))) == []
    more = planned(tmp_path, tiny_bert, [0, 5, 20], protocols=["clean"])
    assert next(forecast(more)) == "Work to do: 1 test set to answer."


def test_the_disk_that_it_foresees_covers_what_a_run_stores(tmp_path, tiny_bert):
    _, disk = forecast(planned(tmp_path, tiny_bert))
    run_here(Job(**job_keys(tiny_bert)), tmp_path)
    used = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert used <= int(re.search(r"(\d+) MB", disk)[1]) * 10**6 < 10 * used
