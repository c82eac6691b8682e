"""The figures of docs/method/performance.md, the most important first. It needs an idle machine.

python -m benchmarks --data FOLDER [--tiny] [ROW ...]

`generation` and `choices` need `pip install lm-eval`.
"""

import os
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.options import data_parser
from benchmarks.speed.timing import HEADER, Bench, measure

#: Each row's function, in `benchmarks.speed`.
ROWS = {
    "study": "study:study",
    "search": "study:search",
    "audit": "audit:transformer",
    "generation": "llm:generation",
    "embedding": "retrieval:embedding",
    "commands": "commands:commands",
    "probe": "commands:probe",
    "quick-run": "commands:quick_run",
    "choices": "llm:choices",
    "traffic": "audit:traffic",
    "long-texts": "audit:long_texts",
    "service": "service:service",
    "report": "report:report",
    "growth": "growth:growth",
    "vectors": "retrieval:vectors",
    "noise": "noise:noise",
    "shards": "shards:shards",
}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--tiny", action="store_true", help="only to see that each row runs")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. Choose from {', '.join(ROWS)}.")

    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    print(HEADER, flush=True)
    started, failed = time.monotonic(), []
    with TemporaryDirectory() as scratch:
        for name in options.rows or ROWS:
            (folder := Path(scratch, name)).mkdir()
            # In a process of its own, a row neither warms the next one nor stops it by failing.
            bench = Bench(options.data, folder, options.tiny)
            (row := get_context("spawn").Process(target=measure, args=(ROWS[name], bench))).start()
            row.join()
            if row.exitcode:
                failed.append(name)
    print(f"\nThat took {(time.monotonic() - started) / 60:.0f} minutes.")
    if failed:
        sys.exit(f"These failed: python -m benchmarks {' '.join(failed)}")


if __name__ == "__main__":
    main()
