"""A mirror that raybench 0.1.0 wrote is kept aside whole, and rebuilt from the store."""

from tests.made_up_store import MadeUp


def write_as_released(mirror, results):
    """With 0.1.0's keys, parameters and times, and with one run for a fit on all its data sets."""
    client, found = mirror.client, mirror.client.get_experiment_by_name("raybench")
    artifacts = (mirror.folder / "mlflow").as_uri()
    experiment = found.experiment_id if found else client.create_experiment("raybench", artifacts)
    for key, of_fit in results.by_fit().items():
        run = client.create_run(experiment, tags={"raybench.key": key, "kind": "fit"})
        for result in of_fit:
            client.log_metric(run.info.run_id, "test/keyboard/f1", result.value, step=0)
    for dataset in results.plan.datasets:
        ended = max(
            result.score.published for result in results.all if result.cell.dataset == dataset
        )
        tags = {"raybench.key": f"curve-{ended}", "kind": "curve", "owner": "search team"}
        run = client.create_run(experiment, round(1000 * ended), tags)
        params = {"dataset": dataset, "model": "shipped", "noise": "keyboard", "protocol": "clean"}
        params |= {"defense": "none", "task": "classification", "seeds": "[0]"}
        for name, value in params.items():
            client.log_param(run.info.run_id, name, value)
    return experiment


def test_it_is_rebuilt_and_the_former_experiment_loses_nothing(mirror):
    results = mirror.fill(MadeUp({"chat": 60, "mail": 70}), mirror.audit("chat", "mail"))
    former = write_as_released(mirror, results)
    mirror.client.create_run(former, tags={"kind": "mine"})
    before = {run.info.run_id for run in mirror.client.search_runs([former])}
    assert mirror.sync_results(results) is None
    assert sorted(run.data.tags["kind"] for run in mirror.runs()) == [
        "curve",
        "curve",
        "fit",
        "fit",
    ]
    for run in mirror.runs("fit"):
        scores = mirror.scores(dataset=run.data.tags["dataset"])
        assert mirror.tested(run) == scores
    assert {run.info.run_id for run in mirror.client.search_runs([former])} == before
