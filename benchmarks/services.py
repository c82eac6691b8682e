"""How a small chat model's calls break on BFCL.

python -m benchmarks.services --data FOLDER [--requests N] [--model PATH]
"""

import tempfile
from pathlib import Path

from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from raybench import Job
from raybench._console import out
from raybench._report.tables import print_tables
from raybench._store import Store


def calls(options, folder):
    dataset = {
        "name": "bfcl",
        "task": "structured",
        "test": str(options.data / "bfcl/multiple.json"),
        "limit": {"test": options.requests},
    }
    benchmark = {"dataset": dataset, "models": [{"path": options.model, "max_new_tokens": 96}]}
    job = Job(noise={"kind": "typing", "levels": [0, 5, 10]}, benchmarks=[benchmark])
    print_tables(run_here(job, Store(folder / "calls")), out)


if __name__ == "__main__":
    parser = data_parser(__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    with tempfile.TemporaryDirectory() as scratch:
        calls(parser.parse_args(), Path(scratch))
