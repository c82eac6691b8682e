import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Ray's workers give way to every other process, and starve on a busy machine.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "RAYBENCH_STORE"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the project."""
    if not (folder := os.environ.get("RAYBENCH_TEST_DATA")):
        pytest.skip("set RAYBENCH_TEST_DATA to the folder of real data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests.tiny_models import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture
def server(monkeypatch):
    """A stand-in for a language model's server. Failed requests are sent again at once."""
    from tests.systems.http.stand_in import KEY, StandIn

    monkeypatch.setattr("raybench._systems.http.server.BACKOFF", 0.001)
    monkeypatch.setenv("MY_KEY", KEY)
    with StandIn() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can reach nothing but loopback."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no `chromium` on PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    offline += ["--disable-quic", "--no-first-run"]
    offline += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)
