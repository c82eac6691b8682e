"""One of several workers: `python -m tests.training.rank FOLDER DEVICE`, as `run_two` starts it."""

import os
import subprocess
import sys
from pathlib import Path

import torch

from raybench._systems.encoder.lora import Lora
from raybench._training.passes import StepKind
from tests.tiny_models import save_tiny_model
from tests.training.fits import Fits

#: Seven rows in batches of three end in a batch of one, for which a worker has no example.
RECIPE = {"epochs": 2, "batch_size": 3}
CASES = [("bert", "ner"), ("xlnet", "regression"), ("t5", "summarization")]
#: The first of these is hardened, the second takes a GPU's path, and the third has LoRA.
CASES += [(name, "classification") for name in ("roberta", "albert", "distilbert")]
OPTIONS = {"cpu": {}, "cuda": {"gpu": True, "precision": "bf16"}}


def run_two(folder, device="cpu"):
    """Each worker's outcome for each case, after saving the cases' models in the folder."""
    for architecture, _ in CASES:
        save_tiny_model(folder / architecture, architecture, dropout=0.0)
    common = os.environ | {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.training.rank", folder, device],
            # On a GPU, they share the first card.
            env=common | {"RANK": rank, "LOCAL_RANK": rank if device == "cpu" else "0"},
            cwd=Path(__file__).parents[2],
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return [torch.load(folder / f"{rank}.pt") for rank in "01"]


def run_out_of_memory_once(accelerator):
    """Fail as late as can be in the first backward pass, which for worker 1 is a step's last."""
    backward = accelerator.backward

    def failing(loss):
        accelerator.backward = backward
        backward(loss)
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    accelerator.backward = failing


def outcome(folder, architecture, task, device="cpu", cramped=False):
    """What a fit learned and predicted, and which inputs this worker ran to predict."""
    as_gpu = architecture == "albert"
    base = folder / architecture
    lora = Lora(4, base, "base") if architecture == "distilbert" else None
    fit = Fits(folder).load(base, task, as_gpu=as_gpu, lora=lora, **OPTIONS[device])
    if cramped:
        run_out_of_memory_once(fit.model.accelerator)
    budget = fit.model.batcher.tokens
    training, inputs = fit.training(**RECIPE, hardened=architecture == "roberta"), []
    # Each worker chooses its own kind of step.
    training.use(StepKind(fixed_shapes=as_gpu and not cramped))
    list(training)
    logits = fit.model.logits

    def watched(rows):
        inputs.extend(row["input_ids"] for row in rows)
        return logits(rows)

    fit.model.logits = watched
    predictions = fit.predict().to_pydict()
    assert (fit.model.batcher.tokens < budget) == cramped
    weights = fit.model.network.state_dict()
    return {
        "losses": training.losses,
        "weights": weights,
        "predictions": predictions,
        "inputs": inputs,
    }


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    # A file to meet at, because torch's usual store listens on every interface.
    torch.distributed.init_process_group(
        "gloo", (folder / "meeting").as_uri(), rank=rank, world_size=int(os.environ["WORLD_SIZE"])
    )
    outcomes = {case: outcome(folder, *case, sys.argv[2], cramped=rank == 1) for case in CASES}
    torch.save(outcomes, folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()
