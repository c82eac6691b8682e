"""A job with a list in `training`, from its plan to its results."""

import csv
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from raybench import InputError, Job
from raybench._report.card import model_card
from raybench._report.cautions import cautions
from raybench._report.tables.recipes import recipe_tables
from raybench._store import Store
from raybench._study.forecast import forecast
from raybench._study.preparing import prepare, to_do
from raybench._study.reading import read_results
from raybench._tracking.mirror import Mirror
from raybench._training.loop import Training
from raybench._trials import fitting
from tests.collections import HELP, save_embedder
from tests.studies import DATA, INTENTS, job_keys, manifests, mlflow_runs, run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long

#: Only the third can learn: the first two are far too low, and the last diverges.
RATES = [1e-9, 1e-8, 5e-3, 1e30]


def job(model, levels=(0,), dataset=INTENTS, protocols=("matched",), **training):
    training = {"epochs": 4, "batch_size": 8, "learning_rate": RATES} | training
    keys = {"training": training | {"precision": "fp32"}, "protocols": list(protocols)}
    return Job(**job_keys(model, levels, dataset, **keys))


def save(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return str(path)


def easy(folder):
    """A task that a tiny model learns in a few steps: the first word tells the label."""
    dataset = {"name": "easy", "task": "classification"}
    for split, numbers in {"train": (0, 96), "validation": (100, 120), "test": (200, 220)}.items():
        rows = [(f"{'yes' if n % 2 else 'no'} {n // 2}", n % 2) for n in range(*numbers)]
        dataset[split] = save(folder / f"{split}.csv", rows)
    return dataset


def search_of(result):
    record = result.fit.record
    return record["chosen"], [leg | {"seconds": 0} for leg in record["legs"]], record["losses"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return easy(tmp_path_factory.mktemp("easy"))


@pytest.fixture(scope="module")
def searched(tmp_path_factory, tiny_bert, dataset):
    return run_here(job(tiny_bert, dataset=dataset), tmp_path_factory.mktemp("store"))


def test_the_one_rate_that_learns_wins_and_the_losers_stop_early(searched):
    [result] = searched.all
    chosen, legs, losses = search_of(result)
    assert (chosen, len(losses), result.value) == (2, 48, 1)
    assert sorted(leg["step"] for leg in legs) == [0, 12, 12, 12, 24, 24]
    assert [leg["candidate"] for leg in legs if leg["loss"] is None] == [3]
    assert not searched.store.files.sizes("checkpoints")
    assert len(manifests(searched.store, "fits")) == 1


def test_the_winner_is_the_fit_that_its_recipe_alone_gives(searched, tiny_bert, dataset, tmp_path):
    [alone] = run_here(job(tiny_bert, dataset=dataset, learning_rate=RATES[2]), tmp_path).all
    assert alone.fit.record["losses"] == searched.all[0].fit.record["losses"]
    assert alone.fit.checksums == searched.all[0].fit.checksums


def test_other_test_data_changes_nothing_in_the_search(searched, tiny_bert, dataset, tmp_path):
    test = save(tmp_path / "test.csv", [("no 300", 1), ("yes 301", 0)])
    [other] = run_here(job(tiny_bert, dataset=dataset | {"test": test}), tmp_path / "store").all
    assert (other.cell.fit, other.value) == (searched.all[0].cell.fit, 0)
    assert search_of(other) == search_of(searched.all[0])


def test_a_search_that_is_cut_off_goes_on_and_keeps_no_losers_weights(
    searched, tiny_bert, dataset, tmp_path, monkeypatch
):
    score, calls = fitting.validation_score, []

    def cut_off_in_the_second_rung(*arguments):
        calls.append(None)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(fitting, "validation_score", cut_off_in_the_second_rung)
    with pytest.raises(KeyboardInterrupt):
        run_here(job(tiny_bert, dataset=dataset), tmp_path)
    assert len([*tmp_path.glob("checkpoints/*/*/*/training.pt")]) == 2
    [resumed] = run_here(job(tiny_bert, dataset=dataset), tmp_path).all
    assert (search_of(resumed), len(calls)) == (search_of(searched.all[0]), 6)


def test_the_rows_the_table_and_the_card_give_the_choice(searched):
    row = searched.rows()[0]
    assert [row[name] for name in searched.columns[-4:]] == [5e-3, 4, 8, False]
    [table] = recipe_tables(searched)
    assert table.lines()[1] == ["clean · seed 0", "4", "0.005", "8"]
    card = model_card(searched, searched.plan.test_shard(searched.all[0].cell), None, None)
    assert "clean · seed 0: epochs 4, learning_rate 0.005, batch_size 8" in card.replace("\\", "")
    assert not cautions(searched)


def test_a_choice_at_the_edge_of_its_list_is_pointed_out(tiny_bert, dataset, tmp_path):
    results = run_here(job(tiny_bert, dataset=dataset, learning_rate=RATES[1:3]), tmp_path)
    assert results.rows()[0]["at_edge"]
    assert "0.005 (the highest tried)" in next(recipe_tables(results)).lines()[1]
    [caution] = cautions(results)
    assert "the highest `learning_rate` of its list: 0.005. Add a higher one" in caution


def test_mlflow_has_the_candidates_under_their_fit(searched):
    for _ in range(2):
        assert not Mirror(searched.store).sync([(searched, str)])
    uri = f"sqlite:///{searched.store}/mlflow.db"
    [fit], runs = mlflow_runs(uri, kind="fit"), mlflow_runs(uri, kind="candidate")
    assert fit.data.params["learning_rate"] == "0.005"
    assert {run.data.tags["mlflow.parentRunId"] for run in runs} == {fit.info.run_id}
    runs.sort(key=lambda run: float(run.data.params["learning_rate"]))
    assert [run.data.tags["outcome"] for run in runs] == [
        "stopped",
        "stopped",
        "chosen",
        "diverged",
    ]
    history = MlflowClient(uri).get_metric_history(runs[2].info.run_id, "Validation macro F1")
    assert [point.step for point in history] == [12, 24]


def test_held_out_examples_are_trained_on_only_after_the_choice(tiny_bert, tmp_path, monkeypatch):
    step, seen = Training.step, []

    def noting(training, batch):
        seen.append((training.steps_taken, set(batch)))
        step(training, batch)

    monkeypatch.setattr(Training, "step", noting)
    results = run_here(job(tiny_bert, epochs=2, learning_rate=RATES[:3]), tmp_path)
    [fit] = results.plan.fits.values()
    held = set(results.store.examples(fit.tuning.validation)["row"].to_pylist())
    # 48 examples make 6 steps an epoch, and the last rung is half way.
    before, after = (
        set().union(*(batch for at, batch in seen if (at < 6) == early)) for early in (True, False)
    )
    assert (len(held), before, after) == (5, set(range(48)) - held, set(range(48)))


def test_plan_counts_the_cost(tiny_bert, dataset, tmp_path):
    def planned(**training):
        prepare(wanted := job(tiny_bert, dataset=dataset, **training), Store(tmp_path))
        return read_results(wanted, tmp_path)

    search, single = planned(), planned(learning_rate=1e-3)
    assert 2 < to_do(search)[0].training / to_do(single)[0].training < 2.1
    assert "4 candidate recipes" in [*forecast(search)][1]


def test_only_if_every_candidate_diverges_does_the_fit_fail(tiny_bert, tmp_path):
    with pytest.raises(InputError, match="the loss of all 2 candidates stopped being finite"):
        run_here(job(tiny_bert, learning_rate=[1e30, 1e31]), tmp_path)


def test_each_protocol_validates_with_the_noise_that_it_trains_on(tiny_bert, tmp_path):
    protocols = ["matched", "clean", "mixed", "matrix", "hardened"]
    wanted = job(tiny_bert, [0, 20], protocols=protocols, epochs=[1, 2], learning_rate=1e-3)
    results = run_here(wanted, tmp_path)
    plan, levels = results.plan, set()
    for key, fit in plan.fits.items():
        typos = plan.shards[fit.training_shards[-1]].typos
        assert plan.shards[fit.tuning.validation].typos == (typos and replace(typos, epoch=None))
        levels.add(plan.training_level(key))
    assert levels == {"0", "20", "mixed", "hardened"}
    for result in results.all:
        record = result.fit.record
        assert len(record["losses"]) == 6 * (1 + record["chosen"])


def test_a_models_own_training_overrides_its_benchmarks(tiny_bert, tmp_path):
    own = {"name": "own", "path": str(tiny_bert), "training": {"learning_rate": 1e-3}}
    plan, *_ = prepare(job([own, str(tiny_bert)]), Store(tmp_path))
    single, searched = (plan.fits[cell.fit] for cell in plan.cells)
    assert (single.parameters["learning_rate"], searched.parameters["learning_rate"]) == (
        1e-3,
        RATES,
    )
    plain, *_ = prepare(job(tiny_bert, learning_rate=1e-3), Store(tmp_path))
    assert [*plain.fits] == [single.key]


@pytest.mark.parametrize(
    ("task", "name", "extension"),
    [
        ("regression", "similarity", "tsv"),
        ("ner", "entities", "conll"),
        ("qa", "questions", "json"),
        ("summarization", "adverts", "jsonl"),
        ("multilabel", "intents", "csv"),
        ("retrieval", "help", None),
    ],
)
def test_every_trainable_task_can_be_searched(tiny_bert, tmp_path, task, name, extension):
    files = {side: str(DATA / f"{name}-{side}.{extension}") for side in ("train", "test")}
    dataset, model, protocol = {"name": name, "task": task, **files}, tiny_bert, "matched"
    if task == "summarization":
        model = save_tiny_model(tmp_path / "model", "t5", head="seq2seq")
    if task == "retrieval":
        dataset, model, protocol = (
            HELP | {"limit": {"train": 60}},
            save_embedder(tmp_path),
            "hardened",
        )
    training = {"epochs": 1, "learning_rate": [1e-4, 1e-3], "max_summary_length": 4}
    [result] = run_here(job(model, [10], dataset, [protocol], **training), tmp_path / "store").all
    chosen, legs, _ = search_of(result)
    assert legs[chosen]["score"] == max(leg["score"] for leg in legs)
