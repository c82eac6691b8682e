"""A store in which an earlier release misread one file, and read another rightly."""

import shutil
from pathlib import Path

from raybench import Job
from raybench._study.reading import read_results
from tests.studies import run_here, stored_bytes


def keys(results):
    plan = results.plan
    return {cell.dataset: (cell.fit, plan.test_shard(cell).key) for cell in plan.cells}


def test_only_the_misread_files_results_are_outdated_and_get_new_keys(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "misread", tmp_path / "misread")
    job, store = Job.from_yaml(folder / "job.yaml"), folder / "store"
    before = stored_bytes(store)
    old = read_results(job, store)
    assert [cell.dataset for cell in old.outdated] == ["chat"]
    assert {row["dataset"]: row["n"] for row in old.rows()} == {"chat": 8, "messages": 7}
    assert stored_bytes(store) == before

    run_here(job, store)
    new = read_results(job, store)
    assert not new.outdated
    assert {row["dataset"]: row["n"] for row in new.rows()} == {"chat": 7, "messages": 7}
    assert keys(new)["messages"] == keys(old)["messages"]
    assert keys(new)["chat"] != keys(old)["chat"]
