"""A stand-in for an OpenAI-compatible server, on loopback, that misbehaves as it is told to."""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        #: Takes a request's number and prompt. It may return "stall", "garbage", "empty", or a
        #: status with its headers and body.
        self.fault = lambda number, prompt: None
        self.echoes = True
        #: Each request's time, prompt and key, and the prompts that got a good reply.
        self.requests, self.answered = [], []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body.get("prompt") or body["messages"][-1]["content"]
        with server.lock:
            server.requests.append((time.monotonic(), prompt, self.headers["Authorization"]))
            number = len(server.requests)
        match server.fault(number, prompt):
            case None:
                server.answered.append(prompt)
                self._send(200, {}, json.dumps(self._reply(body, prompt)))
            case "stall":
                time.sleep(3)
            case "garbage":
                self._send(200, {}, '{"choices": [{"mess')
            case "empty":
                self._send(200, {}, "{}")
            case response:
                self._send(*response)

    def _reply(self, body, prompt):
        """It answers `late` if the text says so."""
        word = "late" if "is late" in prompt else "fine"
        choice = {"message": {"content": f"**{word}**"}, "text": f" {word}\n\nText:"}
        if body.get("echo") and self.server.echoes:
            tokens = list(re.finditer(r"\s*\S+", prompt + " ."))
            values = [-1.0 if token[0] == f" {word}" else -3.0 for token in tokens]
            offsets = [token.start() for token in tokens]
            scores = {"text_offset": offsets, "token_logprobs": [None, *values[1:]]}
            choice = {"text": prompt + " .", "logprobs": scores}
        elif body.get("echo"):
            choice = {"text": " .", "logprobs": {"text_offset": [0], "token_logprobs": [-1.0]}}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": 2}
        return {"choices": [choice | {"finish_reason": "stop"}], "usage": usage}

    def _send(self, status, headers, text):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
