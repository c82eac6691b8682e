"""No message or stored file holds a password."""

import pytest

import raybench
from raybench._secrets import redact
from tests.studies import command, stored_bytes, write_job

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("open s3://AKIA:se/cr+e@t@bucket/x: no", "open s3://[secret]@bucket/x: no"),
        ("'http://:hunter2@host/v1'", "'http://[secret]@host/v1'"),
        ("https://token@host", "https://[secret]@host"),
        ("gs://b/x?access_token=abc&region=eu", "gs://b/x?access_token=[secret]&region=eu"),
        ("see http://host:80/@me or me@host", "see http://host:80/@me or me@host"),
    ],
)
def test_the_credentials_of_an_address_are_hidden(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize("store", ["nope://me:hunter2@bucket/x", "s3://me:hun/ter2@bucket/x"])
def test_a_store_that_cannot_be_opened_is_named_without_its_password(tmp_path, store):
    with pytest.raises(raybench.InputError, match="Cannot open the store") as caught:
        raybench.load_results(write_job(tmp_path, "bert"), store)
    assert "ter2" not in str(caught.value)


def test_a_run_shows_and_stores_no_password(tmp_path):
    source = "import os\ndef predict(texts): raise OSError(os.environ['BOT_TOKEN'])"
    (tmp_path / "bot.py").write_text(source)
    job = write_job(tmp_path, [{"python": "bot.py:predict"}])
    variables = {"BOT_TOKEN": "hunter2" * 3, "MLFLOW_TRACKING_URI": "http://me:hunter2@127.0.0.1:9"}
    done = command("run", job, "--store", tmp_path / "store", variables=variables)
    assert "raised OSError: [secret]" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert b"hunter2" not in stored_bytes(tmp_path / "store")
