"""The mirror, on a real MLflow database and made-up predictions."""

import logging
import os
import shutil
from statistics import fmean

import pytest

from cluster.local import free_port
from raybench._tracking.mirror import Mirror
from tests.made_up_store import LABELS, MadeUp, scripted
from tests.studies import INTENTS, mlflow_runs, run_here, wait_until, write_job

CURVE = "Curves/macro F1 by level"


def test_a_curve_holds_the_mean_over_seeds_with_its_bounds_and_the_report(mirror):
    assert mirror.sync(seeds=[0, 1]) is None
    [curve] = mirror.runs("curve")
    assert len(mirror.runs("fit")) == 6
    means = [
        (
            level,
            fmean(result.value for result in mirror.results.all if result.cell.test_level == level),
        )
        for level in (0, 10, 20)
    ]
    assert mirror.history(curve, CURVE) == mirror.history(curve, "f1") == means
    rows = mirror.table(curve)
    assert mirror.tested(curve) == means
    assert all(row["f1_low"] < row["f1"] < row["f1_high"] for row in rows)
    assert rows[2]["drop"] == pytest.approx(means[0][1] - means[2][1])
    assert mirror.table(curve, "summary.json")[0]["value"] == pytest.approx(means[0][1])
    assert mirror.report(curve) == "0 unfinished"
    levels = {f"Level {level} macro F1" for level in ("00", "10", "20")}
    assert set(curve.data.metrics) == {CURVE, "Average macro F1", *levels, "f1", "accuracy"}


def test_a_fit_and_a_curve_name_their_model_and_data_alike(mirror):
    mirror.sync(noise={"levels": [0]})
    for run in mirror.runs():
        assert (run.data.params["model"], run.data.params["dataset"]) == ("big", "tickets")
        used = [(it.dataset.name, it.tags[0].value) for it in run.inputs.dataset_inputs]
        assert sorted(used) == [("tickets", "evaluation"), ("tickets", "training")]


def test_a_new_level_extends_the_curve_and_repeats_no_point(mirror):
    mirror.sync(noise={"levels": [0, 20]})
    [before] = mirror.runs("curve")
    mirror.sync(noise={"levels": [0, 10, 20]})
    [after] = mirror.runs("curve")
    assert after.info.run_id == before.info.run_id
    for metric in "f1", CURVE:
        points = mirror.client.get_metric_history(after.info.run_id, metric)
        # MLflow's charts call the point with the latest time "Latest".
        assert [point.step for point in sorted(points, key=lambda p: p.timestamp)] == [0, 10, 20]
    mean = fmean(score for _, score in mirror.scores())
    assert after.data.metrics["Average macro F1"] == pytest.approx(mean)


def test_another_recipe_is_another_curve(mirror):
    mirror.sync()
    mirror.sync(training={"epochs": 9})
    assert len(mirror.runs("curve")) == 2


def test_one_audited_model_has_a_run_for_each_data_set(mirror):
    mirror.sync(MadeUp({"chat": 60, "mail": 70}), mirror.audit("chat", "mail"))
    assert len(mirror.results.plan.fits) == 1
    runs = {run.data.tags["dataset"]: run for run in mirror.runs("fit")}
    assert set(runs) == {"chat", "mail"}
    for dataset, run in runs.items():
        assert mirror.tested(run) == mirror.scores(dataset=dataset)


def test_corrected_labels_make_a_new_curve_and_only_that_is_in_the_chart(mirror):
    swapped = {LABELS[0]: LABELS[1], LABELS[1]: LABELS[0]}
    mirror.sync(job=mirror.audit("chat", labels=swapped))
    [wrong], wrong_scores = mirror.runs("curve"), mirror.scores()
    mirror.sync(job=mirror.audit("chat"))
    assert mirror.history(wrong, "f1") == wrong_scores != mirror.scores()

    again = Mirror(mirror.results.store)
    again.sync([(mirror.results, str)])
    link, _ = again.links("", mirror.results).values()
    [right] = (run for run in mirror.runs("curve") if run.info.run_id in link)
    assert mirror.history(right, "f1") == mirror.scores()


def test_a_score_that_was_computed_again_replaces_the_old_one_and_notes_stay(mirror):
    def made_up(share):
        return MadeUp(answers=scripted({("big", level): share for level in (0, 10, 20)}))

    mirror.sync(made_up(0.5))
    mirror.client.set_tag(mirror.runs("curve")[0].info.run_id, "mlflow.note.content", "Ship it")
    shutil.rmtree(mirror.folder / "fits")
    mirror.sync(made_up(1))
    [curve] = mirror.runs("curve")
    assert mirror.history(curve, "f1") == [(0, 1), (10, 1), (20, 1)]
    assert curve.data.tags["mlflow.note.content"] == "Ship it"
    fits = [mirror.tested(run) for run in mirror.runs("fit")]
    assert sorted(fits) == [[(0, 1)], [(10, 1)], [(20, 1)]]


def test_each_levels_score_has_a_name_of_its_own_and_each_run_a_description(mirror):
    mirror.sync(noise={"levels": [0, 2.5]}, protocols="clean")
    [curve], [fit] = mirror.runs("curve"), mirror.runs("fit")
    for level, score in mirror.scores():
        as_shown = f"metrics.`Level 0{level} macro F1` = {score}"
        assert len(mirror.client.search_runs([curve.info.experiment_id], as_shown)) == 2
    assert "the step is ten times the level" in curve.data.tags["mlflow.note.content"]
    assert "`keyboard` typos" in fit.data.tags["mlflow.note.content"]


@pytest.mark.parametrize(
    "keys",
    [
        {"models": [f"sentence-transformers/MiniLM-L{layers}" for layers in (6, 12)]},
        {"models": ["sentence-transformers/all-MiniLM-L6-v2"], "protocols": ["clean", "mixed"]},
    ],
    ids=["models", "protocols"],
)
def test_names_differ_in_the_part_that_mlflow_shows(mirror, keys):
    mirror.sync(dataset="support-tickets-2026", noise={"levels": [0, 10]}, **keys)
    shown = [(run.data.tags["kind"], run.info.run_name[:23]) for run in mirror.runs()]
    assert len(set(shown)) == len(shown) >= 4


def test_a_finished_curve_gets_the_report_of_the_finished_study(mirror):
    models = ["big", "small"]
    only_big = MadeUp(state=lambda cell: "done" if cell.model == "big" else "missing")
    mirror.sync(only_big, models=models)
    assert [mirror.report(run) for run in mirror.runs("curve")] == ["3 unfinished"]
    mirror.sync(models=models)
    assert [mirror.report(run) for run in mirror.runs("curve")] == ["0 unfinished"] * 2


def test_a_users_own_noise_and_metric_show_also_when_added_later(mirror, tmp_path):
    (tmp_path / "own.py").write_text(
        "def bot(texts): return ['ask_pay'] * len(texts)\n"
        "def shout(texts, level, seed): return [text.upper() for text in texts]\n"
        "def half(golds, answers): return [0.5] * len(golds)\n"
    )
    noise = {"name": "shout", "python": "own.py:shout", "levels": [0, 5]}
    for dataset in INTENTS, INTENTS | {"metrics": [{"name": "half", "python": "own.py:half"}]}:
        job = write_job(tmp_path, [{"python": "own.py:bot"}], dataset=dataset, noise=noise)
        mirror.results = run_here(job, mirror.folder)
        assert mirror.sync_results(mirror.results) is None
    [curve] = (run for run in mirror.runs("curve") if "half" in run.data.metrics)
    [fit] = mirror.runs("fit")
    assert curve.data.params["noise"] == "shout"
    assert mirror.history(curve, "half") == [(0, 0.5), (5, 0.5)]
    assert [(row["noise"], row["half"]) for row in mirror.table(fit)] == [("shout", 0.5)] * 2


def test_a_system_with_no_tokens_has_no_token_ratio(mirror):
    no_tokens = MadeUp(record=lambda cell: {"token_ratio": None, "truncated_share": None})
    assert mirror.sync(no_tokens) is None
    row = mirror.table(mirror.runs("curve")[0])[1]
    assert (row["realised_level"], row["token_ratio"]) == (10, None)


def test_fractional_levels_get_a_finer_scale(mirror):
    mirror.sync(noise={"levels": [0, 2.3, 5]})
    [curve] = mirror.runs("curve")
    assert [step for step, _ in mirror.history(curve, "f1")] == [0, 5]
    finer = mirror.history(curve, "Curves/macro F1 by tenths of a level")
    assert [step for step, _ in finer] == [0, 23, 50]


def test_a_failed_fit_that_later_succeeds_stays_one_run(mirror):
    mirror.sync(MadeUp(state=lambda cell: "failed" if cell.test_level == 10 else "done"))
    [failed] = (run for run in mirror.runs("fit") if run.info.status == "FAILED")
    assert "not finite" in failed.data.tags["failure"]
    mirror.sync()
    run = mirror.client.get_run(failed.info.run_id)
    assert (run.info.status, run.data.tags.get("failure")) == ("FINISHED", None)
    assert len(mirror.runs()) == 4


@pytest.mark.parametrize("name", ["x' OR name != '", '100% @home = "a"', "né" * 400])
def test_names_stay_text(mirror, name):
    noise = [{"levels": [0, 5], "per": per} for per in ("letters", "characters")]
    for _ in range(2):
        assert mirror.sync(name=name, dataset=name, noise=noise) is None
    runs = mlflow_runs(mirror.uri, name[:250], "curve")
    assert [run.data.params["dataset"] for run in runs] == [name[:250]] * 2


def test_lost_artifacts_are_rebuilt(mirror):
    mirror.sync()
    shutil.rmtree(mirror.folder / "mlflow")
    assert mirror.sync() is None
    assert len(mirror.runs()) == 4
    assert mirror.report(mirror.runs("curve")[0]) == "0 unfinished"


def test_copies_made_by_another_driver_become_one_whole_run(mirror):
    results = mirror.fill()
    late = Mirror(results.store)
    writer = late._writer("raybench")
    writer.experiment.open()
    mirror.sync_results(results)
    [curve] = mirror.runs("curve")
    writer.write(late._runs(results, str))
    assert len(mirror.runs()) == 8
    assert late.sync([(results, str)]) is None
    assert len(mirror.runs()) == 4
    assert mirror.runs("curve")[0].data.metrics == curve.data.metrics


def test_a_server_that_is_down_is_reported_and_raises_nothing(mirror, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    assert "Connection refused" in mirror.sync()


def test_the_caller_keeps_its_own_mlflow_settings(mirror, monkeypatch, caplog):
    for name in [name for name in os.environ if name.startswith("MLFLOW_HTTP")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "file:///catalogue")
    caplog.set_level(logging.INFO, "mlflow")
    before, results = dict(os.environ), mirror.fill()
    following = Mirror(results.store)
    with following.following(results.plan) as on_end:
        on_end(results.all[0].cell.fit)
        wait_until(lambda: mirror.client.get_experiment_by_name("raybench") and mirror.runs(), 60)
    assert following.sync([(results, lambda: "report")]) is None
    assert dict(os.environ) == before
    assert logging.getLogger("mlflow").level == logging.INFO


@pytest.mark.parametrize(
    ("uri", "job", "experiment"),
    [
        ("databricks", "a/b", "/Shared/raybench-a-b"),
        ("databricks://profile", "typos", "/Shared/raybench-typos"),
        ("databricks", "/Users/me/typos", "/Users/me/typos"),
        ("http://127.0.0.1:5000", "typos", "typos"),
    ],
)
def test_only_databricks_gets_an_absolute_name(mirror, monkeypatch, uri, job, experiment):
    # With no server to place them, MLflow writes artifacts under the working folder.
    monkeypatch.chdir(mirror.folder)
    local = mirror.client
    monkeypatch.setattr("raybench._tracking.experiment.open_client", lambda store: local)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert mirror.sync(noise={"levels": [0]}, name=job) is None
    assert local.get_experiment_by_name(experiment)
