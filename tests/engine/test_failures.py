"""Which errors are tried again."""

import errno

import httpx2
import huggingface_hub
import pytest
import torch
from ray.exceptions import RayActorError

from raybench import InputError
from raybench._batching import TooLarge
from raybench._engine.failures import UnusableGpu, ends_the_sweep, may_pass
from raybench._errors import AnswerError
from raybench._store import with_retries
from raybench._systems.pretrained import files

FULL = OSError(errno.ENOSPC, "Error writing bytes to file")


def raised_by(work):
    with pytest.raises(Exception) as caught:  # noqa: PT011 (the test is of its class)
        work()
    return caught.value


@pytest.mark.parametrize(
    ("error", "retried", "fatal"),
    [
        (raised_by(lambda: torch.ones(2, 3) @ torch.ones(2, 3)), False, False),
        (AnswerError("the function raised ConnectionError: No space left for NCCL"), False, False),
        (InputError("the checkpoint cannot be loaded"), False, False),
        (PermissionError(errno.EACCES, "Permission denied"), False, False),
        (RuntimeError("[gloo/transport/tcp/pair.cc:544] Connection closed by peer"), True, False),
        (RuntimeError("CUDA error: uncorrectable ECC error encountered"), True, False),
        (torch.distributed.DistNetworkError("failed to connect"), True, False),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), True, False),
        (TooLarge("a single input of 900 tokens does not fit in memory"), False, False),
        (RayActorError(), True, False),
        (OSError("AWS Error NETWORK_CONNECTION during PutObject"), True, False),
        (FULL, False, True),
        (OSError("AWS Error UNKNOWN (HTTP status 507): XMinioStorageFull"), False, True),
        (UnusableGpu("torch cannot use the GPU"), False, True),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, Exception) else None,
)
def test_only_a_fault_that_may_pass_is_tried_again(error, retried, fatal):
    assert (may_pass(error), ends_the_sweep(error)) == (retried, fatal)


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
