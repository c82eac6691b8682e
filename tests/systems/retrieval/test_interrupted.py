"""A run that is killed while Ray Data embeds the corpus."""

import json
import os
import signal

import pytest

from tests.collections import ARTICLES, HELP, save_embedder
from tests.studies import finish, rows_of, start, succeed, wait_until, write_job

pytestmark = pytest.mark.long


def test_it_goes_on_from_the_parts_that_it_finished(tmp_path):
    filler = {
        f"{name}-{copy}": f"{text} {copy}" for copy in range(400) for name, text in ARTICLES.items()
    }
    lines = (json.dumps({"id": name, "text": text}) for name, text in (ARTICLES | filler).items())
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))
    dataset, store = HELP | {"corpus": "corpus.jsonl"}, tmp_path / "store"
    job = write_job(tmp_path, save_embedder(tmp_path), dataset=dataset)

    def parts():
        return {path: path.stat().st_mtime_ns for path in store.glob("embeddings/*/*.parquet")}

    driver = start("run", job, "--store", store)
    try:
        finished = wait_until(parts)
        wait_until(lambda: len(parts()) > len(finished) + 2)
    finally:
        os.killpg(driver.pid, signal.SIGKILL)
        finish(driver)
    finished = dict(sorted(parts().items(), key=lambda pair: pair[1])[: len(finished)])
    left = len(list(store.glob("shards/corpus*/*/*.parquet"))) - len(parts())
    assert left > 0

    before = len(parts())
    succeed("run", job, "--store", store)
    assert len(parts()) == before + left
    assert finished.items() < parts().items()
    assert {row["test_level"] for row in rows_of(job, store)} == {0, 20}
