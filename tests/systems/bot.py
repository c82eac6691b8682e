"""A stand-in for a user's service, on loopback."""

import json
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

from tests.systems.http.stand_in import JsonHandler


class Bot(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond):
        """`respond` takes a request's body. It gives JSON, or a status, headers and a text."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.respond = f"http://127.0.0.1:{self.server_port}", respond
        #: Each has its `path`, `headers` and `body`.
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(JsonHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body)
        )
        reply = self.server.respond(body)
        self.send(*reply if isinstance(reply, tuple) else (200, {}, json.dumps(reply)))
