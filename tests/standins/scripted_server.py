"""An OpenAI-style server whose every reply a test can script, written apart from the product's.

A script is a generator over one request. It yields bytes to send as a chunk, a number of seconds
to pause, or Raw bytes to send as they are in place of the usual head and framing.
"""

import contextlib
import dataclasses
import json
import socket
import socketserver
import sys
import threading
import time

SHORT = 16  # probes and warm-ups never ask for more
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
DONE = b"data: [DONE]\n\n"


class Raw(bytes):
    pass


class HangUp(Exception):
    pass


@dataclasses.dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: dict
    arrived: float
    connected: float
    earlier_on_connection: int
    source: str
    resumed: bool | None  # its TLS session

    @property
    def tokens(self):
        return self.body.get("max_tokens", self.body.get("max_completion_tokens", 0))

    @property
    def prompt(self):
        return (
            self.body["messages"][0]["content"] if "messages" in self.body else self.body["prompt"]
        )

    @property
    def measured(self):
        return self.method == "POST" and "unmeasured" not in self.headers["x-request-id"]


def event(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def delta(**fields):
    return event({"choices": [{"index": 0, "delta": fields}]})


def finish(reason="length"):
    return event({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})


def usage(tokens, prompt=5):
    return event({"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": tokens}})


def ending(tokens, reason="length"):
    return finish(reason) + usage(tokens) + DONE


def document(status, body, headers=""):
    text = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Raw(
        f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(text)}\r\n\r\n".encode() + text
    )


def refusal(status, message):
    return document(status, {"error": {"message": message}})


def steady(request, ttft=0.01, gap=0.002, tokens=None):
    tokens = request.tokens if tokens is None else tokens
    for index in range(tokens):
        yield gap if index else ttft
        yield delta(content="a")
    yield ending(tokens, "length" if tokens == request.tokens else "stop")


def counting(count=lambda prompt: len(prompt.split())):
    """A script that answers at once with a count of the prompt, and has no tokenize route."""

    def script(request):
        if not request.path.endswith("completions"):
            yield document(404, b"not found")
            return
        yield 0.01 if request.measured else 0
        yield delta(content="a") + finish() + usage(request.tokens, count(request.prompt)) + DONE

    return script


def when_measured(script):
    """Leaves probes and warm-ups alone."""
    return lambda request: (script if request.measured else steady)(request)


class Connection(socketserver.StreamRequestHandler):
    def setup(self):
        self.connected = time.time()
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, not self.server.nagle)
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.server.sockets.append(self.request)
        super().setup()

    def read_request(self, earlier):
        line = self.rfile.readline().decode()
        if not line:
            raise HangUp
        headers = {}
        while header := self.rfile.readline().decode().strip():
            name, value = header.split(":", 1)
            assert name.lower() not in headers, f"{name} was sent twice"
            headers[name.lower()] = value.strip()
        body = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "{}")
        origin = self.client_address[0], getattr(self.request, "session_reused", None)
        times = time.time(), self.connected
        return Request(*line.split()[:2], headers, body, *times, earlier, *origin)

    def play(self, steps):
        framed, raw, due = False, False, time.monotonic()
        for step in steps:
            if isinstance(step, Raw):
                raw = True
                self.wfile.write(step)
            elif isinstance(step, bytes):
                self.wfile.write((b"" if framed else HEAD) + b"%x\r\n%s\r\n" % (len(step), step))
                framed = True
            else:
                due = max(due + step, time.monotonic() + step / 2)
                if self.server.stopping.wait(due - time.monotonic()):
                    raise HangUp
        if not raw:
            self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        for earlier in range(1_000_000):
            request = self.read_request(earlier)
            self.server.requests.append(request)
            if request.method == "GET":
                self.wfile.write(self.server.page(request))
                continue
            with self.server.working():
                self.play(self.server.script(request))

    def finish(self):
        super().finish()
        self.request.close()


class ScriptedServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 4096

    def __init__(
        self,
        script=steady,
        *,
        pages=None,
        host="127.0.0.1",
        port=0,
        tls=None,
        device=None,
        nagle=False,
    ):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Connection)
        self.script, self.tls, self.device, self.nagle = script, tls, device, nagle
        self.pages = {"/v1/models": {"data": [{"id": "m"}]}} | (pages or {})
        self.requests, self.sockets, self.faults = [], [], []
        self.stopping, self.lock, self.running = threading.Event(), threading.Lock(), 0
        self.port = self.server_address[1]
        self.url = f"http{'s' if tls else ''}://{f'[{host}]' if ':' in host else host}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def page(self, request):
        """A page is JSON, Raw, None for 404, or a function of the request that gives one."""
        page = self.pages.get(request.path.split("?")[0])
        page = page(request) if callable(page) else page
        if page is None:
            return document(404, b"not found")
        return page if isinstance(page, Raw) else document(200, page)

    @contextlib.contextmanager
    def working(self):
        self.count_running(+1)
        try:
            yield
        finally:
            self.count_running(-1)

    def count_running(self, change):
        with self.lock:
            self.running += change
            if self.device and self.running == (change > 0):
                self.device.set_busy(self.running)

    def handle_error(self, request, client_address):
        if not isinstance(fault := sys.exception(), (HangUp, OSError)):
            self.faults.append(fault)

    @property
    def measured(self):
        return [request for request in self.requests if request.measured]

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.socket.close()
        for connection in self.sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
