"""A stand-in for an OpenAI-compatible server, on loopback, that misbehaves as it is told to."""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-not/for-the-store"


class StandIn(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        #: Takes a request's number and prompt. It may return "stall", "trickle", "garbage",
        #: "empty", or a status with its headers and body.
        self.fault = lambda number, prompt: None
        #: Takes a request's body. It may return the response's JSON, or a status with that.
        self.respond = lambda body: None
        self.echoes = True
        #: The model: from a prompt to its answer.
        self.word = lambda prompt: "late" if "is late" in prompt else "fine"
        #: What it lists under /models, and what it adds to each reply.
        self.listed, self.says = {"id": "smol"}, {}
        #: Each request's time, prompt and headers, and the prompts that got a good reply.
        self.requests, self.answered = [], []
        self.lock, self.closed = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class JsonHandler(BaseHTTPRequestHandler):
    def send(self, status, headers, text):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Handler(JsonHandler):
    def do_GET(self):
        self.send(200, {}, json.dumps({"data": [self.server.listed | {"created": time.time()}]}))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body.get("prompt") or body["messages"][-1]["content"]
        with server.lock:
            server.requests.append((time.monotonic(), prompt, self.headers))
            number = len(server.requests)
        if response := server.respond(body):
            status, response = response if isinstance(response, tuple) else (200, response)
            return self.send(status, {}, json.dumps(response))
        match server.fault(number, prompt):
            case None:
                server.answered.append(prompt)
                self.send(200, {}, json.dumps(self._reply(body, prompt)))
            case "stall":
                time.sleep(3)
            case "trickle":
                with suppress(ConnectionError):
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                    while not server.closed.wait(0.05):
                        self.wfile.write(b" ")
            case "garbage":
                self.send(200, {}, '{"choices": [{"mess')
            case "empty":
                self.send(200, {}, "{}")
            case response:
                self.send(*response)
        return None

    def _reply(self, body, prompt):
        word = self.server.word(prompt)
        choice = {"message": {"content": f"**{word}**"}, "text": f" {word}\n\nText:"}
        if body.get("echo") and self.server.echoes:
            tokens = list(re.finditer(r"\s*\S+", prompt + " ."))
            values = [-1.0 if token[0] == f" {word}" else -3.0 for token in tokens]
            scores = {
                "tokens": [token[0] for token in tokens],
                "token_logprobs": [None, *values[1:]],
            }
            choice = {"text": prompt + " .", "logprobs": scores}
        elif body.get("echo"):
            choice = {"text": " .", "logprobs": {"tokens": [" ."], "token_logprobs": [-1.0]}}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": 2}
        return {"choices": [choice | {"finish_reason": "stop"}], "usage": usage} | self.server.says
