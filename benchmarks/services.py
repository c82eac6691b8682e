"""How busy raybench keeps a JSON service, and how a small chat model's calls break on BFCL.

python -m benchmarks.services --data FOLDER [--only rate calls] [--requests N] [--model PATH]
"""

import asyncio
import json
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.options import data_parser
from raybench import Job
from raybench._console import out
from raybench._report.tables import print_tables
from raybench._store import Store
from raybench._study.auditing.running import run_here

SECONDS, AT_ONCE, TEXTS = 0.1, 32, 3200


def rate(_, folder):
    """From the first request's arrival to the last one's, so without start-up."""
    arrivals = []

    async def serve(reader, writer):
        while head := await reader.read(65536):
            # A body may come after its head.
            if not head.endswith(b"}"):
                continue
            arrivals.append(time.monotonic())
            await asyncio.sleep(SECONDS)
            writer.write(b'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"a"')

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    rows = [{"text": f"message {at}", "label": "a"} for at in range(TEXTS)]
    (path := folder / "test.json").write_text(json.dumps(rows))
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    model = {"url": url, "request": {"message": "{text}"}, "concurrency": AT_ONCE}
    dataset = {"name": "messages", "task": "classification", "test": str(path)}
    run_here(
        Job(noise={"levels": [0]}, benchmarks=[{"dataset": dataset, "models": [model]}]),
        Store(folder / "rate"),
    )
    reached = len(arrivals) / (arrivals[-1] - arrivals[0] + SECONDS)
    print(f"{reached:.0f} requests a second, {reached * SECONDS / AT_ONCE:.0%} of the most")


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
    parts, parser = {"rate": rate, "calls": calls}, data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            parts[part](arguments, Path(scratch))
