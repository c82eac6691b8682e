"""What `plan` says of the data, and of the work to come."""

import re

import pytest

from raybench import Job
from raybench._store import Purpose
from raybench._store.heartbeats import Heartbeats
from raybench._study.device_hours import device_hours
from raybench._study.forecast import forecast, states, what_was_read
from raybench._study.preparing import to_do
from raybench._study.reading import read_results
from tests.made_up_store import MadeUp, job_of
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
    work, disk, *_ = forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))
    assert work == "Work to do: 1 fine-tune and 2 test sets to answer."
    assert re.fullmatch(r"Disk: about \d MB in the store\.", disk)

    run_here(Job(**job_keys(tiny_bert, protocols=["clean"])), tmp_path)
    assert list(forecast(planned(tmp_path, tiny_bert, protocols=["clean"]))) == []
    more = planned(tmp_path, tiny_bert, [0, 5, 20], protocols=["clean"])
    assert next(forecast(more)) == "Work to do: 1 test set to answer."


def test_the_disk_that_it_foresees_covers_what_a_run_stores(tmp_path, tiny_bert):
    _, disk, *_ = forecast(planned(tmp_path, tiny_bert))
    run_here(Job(**job_keys(tiny_bert)), tmp_path)
    used = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert used <= int(re.search(r"(\d+) MB", disk)[1]) * 10**6 < 10 * used


def time_lines(results):
    return [line for line in forecast(results) if line.startswith("Time")]


def test_it_says_what_it_assumes_until_a_fit_has_finished(tmp_path, tiny_bert):
    cpu, gpu = time_lines(planned(tmp_path, tiny_bert))
    assert re.fullmatch(r"Time on a CPU: \S+ to \S+ core-seconds, assuming 0.2 TFLOP/s .*", cpu)
    assert "GPU-seconds, assuming 20 TFLOP/s a GPU" in gpu

    run_here(Job(**job_keys(tiny_bert, [0])), tmp_path)
    [cpu] = time_lines(planned(tmp_path, tiny_bert, resources={"gpus_per_worker": 0}))
    assert cpu.endswith(", at the speeds of 1 finished trial in this store.")


class Measured:
    """Ten seeds of two models are to do, in a store where attempts can be planted."""

    def __init__(self, folder):
        job = job_of(noise={"levels": [0]}, seeds=list(range(10)))
        results = MadeUp(state=lambda cell: "missing").results(job, folder)
        self.store, self._count = results.store, 0
        self.big = [trial for trial in to_do(results) if trial.model == "big"]
        self.small = [trial for trial in to_do(results) if trial.model == "small"]

    def attempt(self, trial, training, testing, loading, **fields):
        """In seconds."""
        phases = {"training": (trial.training, training), "testing": (trial.testing, testing)}
        heartbeat = {"started": 0, "updated": training + testing + loading, "phases": phases}
        heartbeat |= {"ended": True, "finished": True, "device": "L4", "cores": 1, "gpus": 1}
        self._count += 1
        heartbeat |= {"workload": trial.workload} | fields
        Heartbeats(self.store.files).save("another-jobs-fit", str(self._count), heartbeat)

    def hours(self, trials):
        found = device_hours(trials, self.store, ["GPU"])
        return {hours.device: pytest.approx((hours.low, hours.high)) for hours in found}


def test_each_kind_of_device_is_forecast_from_its_own_finished_attempts(tmp_path):
    store = Measured(tmp_path)
    # Each fit takes 6 minutes on an L4, and on two A100s 90 seconds. The first ones started cold.
    for loading in 300, 20:
        store.attempt(store.big[0], 300, 40, loading)
        store.attempt(store.big[0], 60, 10, loading, device="A100", gpus=2)
    store.attempt(store.big[0], 9999, 1, 1, finished=False)
    store.attempt(store.big[0], 9999, 1, 1, device="EPYC", gpus=0)
    assert store.hours(store.big) == {"L4": (1 / 1.5, 1.5), "A100": (0.5 / 1.5, 0.5 * 1.5)}


def test_a_model_takes_its_own_speed_and_until_then_a_wider_range(tmp_path):
    store = Measured(tmp_path)
    store.attempt(store.big[0], 350, 9, 500)
    assert store.hours(store.small) == {"L4": (1 / 3, 3)}
    store.attempt(store.small[0], 170, 9, 500)
    assert store.hours(store.small) == {"L4": (0.5 / 1.5, 0.5 * 1.5)}


def test_a_large_grid_is_summed_up(tmp_path):
    def state(cell):
        return {0: "done", 1: "failed"}.get(cell.seed if cell.model == "big" else None, "missing")

    results = MadeUp(rows=8, state=state).results(job_of(seeds=list(range(200))), tmp_path)
    assert list(states(results)) == [
        "tickets · big: 3 done, 3 failed, 594 to do",
        "tickets · small: 0 done, 0 failed, 600 to do",
        "failed  tickets · big · clean · seed 1 and 2 more: The loss is not finite at step 3.",
        "1,200 fits: 3 done, 3 failed, 1,194 to do",
    ]
