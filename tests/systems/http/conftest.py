import json

import pytest

from tests.studies import write_job


@pytest.fixture
def job(tmp_path, server):
    """Writes a job for the stand-in server, and returns its path."""

    def write(levels=(0,), rows=40, noise=None, **keys):
        labels = enumerate(["fine", "late"] * (rows // 2))
        lines = (json.dumps({"text": f"order {n} is {one}", "label": one}) for n, one in labels)
        (tmp_path / "test.jsonl").write_text("\n".join(lines))
        return write_job(
            tmp_path,
            [{"url": server.url, "model": "smol"} | keys],
            dataset={"name": "orders", "task": "classification", "test": "test.jsonl"},
            noise={"levels": list(levels)} | (noise or {}),
            checks=[{"level": 0, "min_score": 0.9}],
        )

    return write
