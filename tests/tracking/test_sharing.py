"""Several stores on one real server, and people who change their runs there."""

import shutil
import uuid

import pytest
from mlflow.entities import ViewType

from raybench._tracking.mirror import Mirror
from tests.made_up_store import MadeUp, scripted

pytestmark = pytest.mark.long

NOTE = "mlflow.note.content"


@pytest.fixture
def job():
    return {"name": uuid.uuid4().hex, "noise": {"levels": [0, 10]}, "protocols": "clean"}


def scoring(share):
    return MadeUp(answers=scripted({("big", level): share for level in (0, 10, 20)}))


def runs_of(store):
    """Everything that MLflow holds about them, by their ids."""
    own = (run for run in store.runs() if run.data.tags["store"] == str(store.folder))
    return {run.info.run_id: run.to_dictionary() for run in own}


def test_two_stores_with_one_job_name_stand_side_by_side(new_store, server_address, job):
    mine, yours = new_store("mine"), new_store("yours")
    assert mine.sync(scoring(0.5), **job) is None
    before = runs_of(mine)
    assert yours.sync(scoring(1), **job) is None
    assert runs_of(mine) == before
    yours_before = runs_of(yours)
    mirror = Mirror(mine.results.store)
    assert mirror.sync([(mine.results, str)]) is None
    assert (runs_of(mine), runs_of(yours)) == (before, yours_before)
    assert len(before) == len(yours_before) == 2

    curves = mine.runs("curve")
    assert sorted(mine.history(run, "accuracy")[1] for run in curves) == [(10, 0.5), (10, 1)]
    for tag in "mlflow.runName", "mlflow.runColor":
        assert len({run.data.tags[tag] for run in curves}) == 2
    chart, _ = mirror.links(server_address, mine.results).values()
    assert all(run.info.run_id in chart for run in curves)
    assert mirror.link(mine.results).startswith(f"{server_address}/#/experiments/")


def test_a_store_that_moves_keeps_its_runs_and_a_copy_gets_its_own(new_store, job):
    store, copy = new_store("first"), new_store("copy")
    store.sync(**job)
    ids = set(runs_of(store))
    store.folder = store.folder.rename(store.folder.with_name("moved"))
    store.sync(**job)
    assert set(before := runs_of(store)) == ids

    shutil.copytree(store.folder, copy.folder)
    copy.sync(**job)
    assert runs_of(store) == before
    assert len(store.runs()) == 4


@pytest.mark.parametrize("made_it", [True, False])
def test_a_run_of_an_earlier_release_belongs_to_the_store_that_made_it(new_store, job, made_it):
    first, second = new_store("first"), new_store("second")
    first.sync(scoring(0.5), **job)
    for run in first.runs():
        first.client.delete_tag(run.info.run_id, "raybench.store")
        first.client.delete_tag(run.info.run_id, "raybench.digest")
    ids = set(runs_of(first))
    (first if made_it else second).sync(scoring(1), **job)
    assert set(runs_of(first)) == ids
    assert len(first.runs()) == (2 if made_it else 4)


def longer(job):
    return job | {"noise": {"levels": [0, 10, 20]}}


def test_a_deleted_run_stays_deleted_and_is_brought_up_to_date_once_restored(mirror, job):
    mirror.sync(**job)
    [run_id] = (run.info.run_id for run in mirror.runs("curve"))
    mirror.client.set_tag(run_id, NOTE, "Ship it")
    mirror.client.delete_run(run_id)
    mirror.sync(**longer(job))
    assert not mirror.runs("curve")
    mirror.client.restore_run(run_id)
    mirror.sync(**longer(job))
    [curve] = mirror.runs("curve")
    assert (curve.info.run_id, curve.data.tags[NOTE]) == (run_id, "Ship it")
    assert len(mirror.history(curve, "f1")) == 3


def test_a_run_that_was_replaced_and_then_restored_is_left_alone(mirror, job):
    mirror.sync(scoring(0.5), **job)
    [old] = mirror.runs("curve")
    shutil.rmtree(mirror.folder / "fits")
    mirror.sync(scoring(1), **job)
    mirror.client.restore_run(old.info.run_id)
    mirror.sync(scoring(1), **longer(job))
    histories = sorted(mirror.history(run, "accuracy") for run in mirror.runs("curve"))
    assert histories == [[(0, 0.5), (10, 0.5)], [(0, 1), (10, 1), (20, 1)]]


def test_deleting_a_failed_fit_does_not_hide_its_next_attempt(mirror, job):
    failing = MadeUp(state=lambda cell: "failed")
    mirror.sync(failing, **job)
    mirror.client.delete_run(mirror.runs()[0].info.run_id)
    mirror.sync(failing, **job)
    assert not mirror.runs()
    mirror.sync(**job)
    assert [run.info.status for run in mirror.runs("fit")] == ["FINISHED"]


def test_names_and_descriptions_that_people_gave_stay(mirror, job):
    mirror.sync(**job)
    [curve], client = mirror.runs("curve"), mirror.client
    experiment = curve.info.experiment_id
    assert "step is the level" in client.get_experiment(experiment).tags[NOTE]
    client.update_run(curve.info.run_id, name="the one to beat")
    client.rename_experiment(experiment, "Spring release")
    client.set_experiment_tag(experiment, NOTE, "Ask the search team")
    assert mirror.sync(**longer(job), models=["big", "small"]) is None
    assert {it.name for it in client.search_experiments()} == {"Default", "Spring release"}
    assert client.get_experiment(experiment).tags[NOTE] == "Ask the search team"
    names = [run.info.run_name for run in client.search_runs([experiment], "tags.kind = 'curve'")]
    assert sorted(names) == ["small", "the one to beat"]


def test_a_deleted_experiment_stays_deleted_and_only_new_runs_get_another(mirror, job):
    mirror.sync(**job)
    client, deleted = mirror.client, mirror.runs()[0].info.experiment_id
    client.delete_experiment(deleted)
    assert mirror.sync(**job) is None
    assert [it.name for it in client.search_experiments(ViewType.ACTIVE_ONLY)] == ["Default"]
    assert mirror.sync(**job, models=["big", "small"]) is None
    new = client.get_experiment_by_name(f"{job['name']} (2)").experiment_id
    assert [run.data.params["model"] for run in client.search_runs([new])] == ["small"] * 2
