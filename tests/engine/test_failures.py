"""Which errors are tried again."""

import errno

import httpx2
import huggingface_hub
import pytest
import torch
from ray.exceptions import RayActorError

from raybench import InputError
from raybench._batching import TooLarge
from raybench._engine.failures import BadNode, blame, may_pass
from raybench._errors import AnswerError
from raybench._store import with_retries
from raybench._systems.pretrained import files

FULL = OSError(errno.ENOSPC, "Error writing bytes to file")


def raised_by(work):
    with pytest.raises(Exception) as caught:  # noqa: PT011 (the test is of its class)
        work()
    return caught.value


@pytest.mark.parametrize(
    ("error", "retried", "whose"),
    [
        (raised_by(lambda: torch.ones(2, 3) @ torch.ones(2, 3)), False, "trial"),
        (
            AnswerError("the function raised ConnectionError: No space left for NCCL"),
            False,
            "trial",
        ),
        (InputError("the checkpoint cannot be loaded"), False, "trial"),
        (TooLarge("a single input of 900 tokens does not fit in memory"), False, "trial"),
        (RuntimeError("[gloo/transport/tcp/pair.cc:544] Connection closed by peer"), True, "trial"),
        (torch.distributed.DistNetworkError("failed to connect"), True, "trial"),
        (RayActorError(), True, "trial"),
        (PermissionError(errno.EACCES, "Permission denied"), False, "either"),
        (ModuleNotFoundError("No module named 'bm25s'"), False, "either"),
        (RuntimeError("CUDA error: uncorrectable ECC error encountered"), True, "either"),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), True, "either"),
        (OSError("AWS Error NETWORK_CONNECTION during PutObject"), True, "either"),
        (BadNode("torch cannot use the GPU"), False, "node"),
        (FULL, False, "store"),
        (OSError("AWS Error UNKNOWN (HTTP status 507): XMinioStorageFull"), False, "store"),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, Exception) else None,
)
def test_only_a_fault_that_may_pass_is_tried_again(error, retried, whose):
    assert (may_pass(error), blame(error, store_is_remote=False)) == (retried, whose)


def test_a_full_disk_is_the_nodes_fault_if_the_store_is_elsewhere():
    assert blame(FULL, store_is_remote=True) == "node"
    assert blame(OSError("HTTP status 507: XMinioStorageFull"), store_is_remote=True) == "store"


def test_a_dropped_download_is_tried_again(monkeypatch):
    def drop(*_, **__):
        raise httpx2.RemoteProtocolError("peer closed connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", drop)
    assert may_pass(raised_by(lambda: files.download("acme/tiny", "0" * 40, ["config.json"])))


def test_a_full_store_is_not_waited_for():
    attempts = []

    def write():
        attempts.append(1)
        raise FULL

    assert raised_by(lambda: with_retries(write)) is FULL
    assert len(attempts) == 1
