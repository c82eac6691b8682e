"""How busy raybench keeps a JSON service, and how soon it sees that one is gone."""

import asyncio
import threading
import time
from collections.abc import Iterator

from benchmarks.speed.timing import Bench, Figure

SECONDS, AT_ONCE = 0.1, 32


def service(bench: Bench) -> Iterator[Figure]:
    arrivals = []

    async def serve(reader, writer):
        while received := await reader.read(65536):
            # A body may come after its head.
            if received.endswith(b"}"):
                arrivals.append(time.monotonic())
                await asyncio.sleep(SECONDS)
                writer.write(b'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"a"')
        writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    rows = [{"text": f"message {at}", "label": "ab"[at % 2]} for at in range(bench.size(3200))]
    bench.write("test.jsonl", rows)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    model = {"url": url, "request": {"message": "{text}"}, "concurrency": AT_ONCE}
    dataset = {"name": "messages", "task": "classification", "test": "test.jsonl"}
    job = {"noise": {"levels": [0]}, "benchmarks": [{"dataset": dataset, "models": [model]}]}
    bench.write("job.yaml", [job | {"checks": [{"level": 0, "min_score": 0}]}])
    bench.raybench("run", "job.yaml")
    # After a pause, some are asked again to see whether the answers vary.
    seconds = arrivals[len(rows) - 1] - arrivals[0] + SECONDS
    work = f"{len(rows):,} requests to a service that takes 100 ms and {AT_ONCE} at once"
    yield Figure(work, seconds, f"It is {len(rows) * SECONDS / AT_ONCE / seconds:.0%} busy")

    loop.call_soon_threadsafe(server.close)
    timed = bench.raybench("check", "job.yaml", exit_code=1)
    yield Figure("`check` of a service that has stopped", timed.seconds)
