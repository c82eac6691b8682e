"""A mirror that raybench 0.1.0 wrote ends up with today's runs, and no others of ours."""

import pytest

from tests.made_up_store import MadeUp


def write_as_released(mirror, results):
    """With 0.1.0's keys, parameters and times, and with one run for a fit on all its data sets."""
    client, found = mirror.client, mirror.client.get_experiment_by_name("raybench")
    artifacts = (mirror.folder / "mlflow").as_uri()
    experiment = found.experiment_id if found else client.create_experiment("raybench", artifacts)
    for key, of_fit in results.by_fit().items():
        run = client.create_run(experiment, tags={"raybench.key": key, "kind": "fit"})
        for one in of_fit:
            client.log_metric(run.info.run_id, "test/keyboard/f1", one.value, step=0)
    for dataset in results.plan.datasets:
        ended = max(one.score.published for one in results.all if one.cell.dataset == dataset)
        tags = {"raybench.key": f"curve-{ended}", "kind": "curve", "owner": "search team"}
        run = client.create_run(experiment, round(1000 * ended), tags)
        params = {"dataset": dataset, "model": "shipped", "noise": "keyboard", "protocol": "clean"}
        params |= {"defense": "none", "task": "classification", "seeds": "[0]"}
        for name, value in params.items():
            client.log_param(run.info.run_id, name, value)
    return experiment


def test_old_runs_are_replaced_and_peoples_own_runs_and_tags_stay(mirror):
    results = mirror.fill(MadeUp({"chat": 60, "mail": 70}), mirror.audit("chat", "mail"))
    experiment = write_as_released(mirror, results)
    mirror.client.create_run(experiment, tags={"raybench.key": "fit-not-in-store", "kind": "fit"})
    mirror.client.create_run(experiment, tags={"kind": "mine"})
    assert mirror.sync_results(results) is None
    kinds = sorted(run.data.tags["kind"] for run in mirror.runs())
    assert kinds == ["curve", "curve", "fit", "fit", "mine"]
    assert [run.data.tags["owner"] for run in mirror.runs("curve")] == ["search team"] * 2
    for run in mirror.runs("fit"):
        scores = mirror.scores(dataset=run.data.tags["dataset"])
        assert mirror.history(run, "test/keyboard/f1") == scores


@pytest.mark.parametrize("other", ["job", "store"])
def test_old_runs_of_another_job_or_another_store_stay(mirror, monkeypatch, tmp_path, other):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mirror.uri if other == "store" else "")
    folder = tmp_path / "theirs" if other == "store" else mirror.folder
    their_job = mirror.audit("chat", name="shipped", path="an-earlier-model")
    write_as_released(mirror, MadeUp().results(their_job, folder))
    ours = mirror.fill(job=mirror.audit("chat"))
    theirs = {run.info.run_id for run in mirror.runs()}
    write_as_released(mirror, ours)
    assert mirror.sync_results(ours) is None
    old = {run.info.run_id for run in mirror.runs() if "raybench.digest" not in run.data.tags}
    assert (old, len(mirror.runs())) == (theirs, 4)
