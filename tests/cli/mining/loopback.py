"""Servers on loopback, and a running miner, for the tests of the mine commands."""

import json
import signal
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def make_certificate(folder, host="IP:127.0.0.1"):
    """Makes a self-signed certificate. Returns the file to trust, and a server's TLS context."""
    certificate, key = (folder / f"{host.split(':')[1]}.{kind}" for kind in ("pem", "key"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-out", certificate, "-keyout", key
    command = [*request.split(), "-addext", f"subjectAltName={host}", *files]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


class Listener(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    tls = None

    def finish_request(self, request, address):
        with suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, address)

    def handle_error(self, request, address):
        raise  # so that a mistake in a server fails its test


@contextmanager
def listening(handler, tls):
    with Listener(("127.0.0.1", 0), handler) as listener:
        listener.tls = tls
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()


@contextmanager
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


HANG_UP = ()


class WebServer:
    """The base of the HTTP servers.

    A subclass's `answer` returns a status and a body, or else pieces of raw bytes to send.
    """

    clock_error = 0

    def __init__(self):
        self.requests = []
        self.mishaps = {}

    def once(self, route, *mishaps):
        """Lets each mishap answer one request to a route.

        A mishap is a function, and is given the function that makes the usual answer.
        """
        self.mishaps.setdefault(route, []).extend(mishaps)

    def route(self, path, body):
        return path.rsplit("/", 1)[1]

    def now(self):
        return time.time() + self.clock_error

    def reply(self, path, body):
        route = self.route(path, body)
        self.requests.append(route)
        queue = self.mishaps.get(route)
        mishap = queue.pop(0) if queue else lambda usual: usual()
        return mishap(lambda: getattr(self, route)(body))

    @contextmanager
    def running(self, tls=None):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                size = int(self.headers.get("Content-Length", 0))
                if len(raw := self.rfile.read(size)) < size:
                    return
                server.headers = self.headers
                reply = server.reply(self.path, json.loads(raw) if raw else None)
                if isinstance(reply, tuple) and reply:
                    status, body = reply
                    text = body if isinstance(body, bytes) else json.dumps(body, indent=1).encode()
                    date = formatdate(server.now(), usegmt=True)
                    head = f"HTTP/1.0 {status} -\r\ndate: {date}\r\nContent-Length: {len(text)}"
                    reply = [head.encode() + b"\r\n\r\n" + text]
                for piece in reply:
                    self.wfile.write(piece)

            do_GET = do_POST

        with listening(Handler, tls) as address:
            self.url = f"http{'s' if tls else ''}://{address}"
            yield self


def lose_request(usual):
    return HANG_UP


def lose_reply(usual):
    usual()
    return HANG_UP


def instead(status, body):
    return lambda usual: (status, body)


def endless(start, piece, pause=0):
    def pieces(usual):
        yield start
        while True:
            yield piece
            time.sleep(pause)

    return pieces


OK = b"HTTP/1.1 200 OK\r\n"
BAD_REPLIES = {
    "hang-up": (lose_request, "Empty reply"),
    "html": (instead(200, b"<html>"), "not JSON"),
    "gateway": (instead(504, b"<html>"), "status 504"),
    "redirect": (lambda usual: [b"HTTP/1.0 302 -\r\nLocation: /other\r\n\r\n"], "not followed"),
    "deep": (instead(200, b"[" * 100_000), "nested"),
    "cut short": (lambda usual: [OK + b"Content-Length: 99\r\n\r\n{}"], "97 bytes"),
    "endless body": (endless(OK + b"\r\n", b" " * 65536), "limit of 1 MiB"),
    "slow": (endless(OK + b"\r\n", b" ", 0.05), "timed out"),
}


STATUS_PORT = "--api-bind", "127.0.0.1:0"


class Miner:
    """A mine command that runs while a test watches its events."""

    def __init__(self, checkmill, *words, **how):
        self.process = checkmill.start(*words, "--json", **how)
        self.events, self.errors = [], ""
        self.readers = [threading.Thread(target=read) for read in (self.read_out, self.read_errors)]
        for reader in self.readers:
            reader.start()

    def read_out(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def read_errors(self):
        self.errors = self.process.stderr.read().decode()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.end(None)
        self.process.__exit__(*failure)
        print(*self.events[-30:], self.errors[-3000:], sep="\n")

    def named(self, name, words=""):
        return [e for e in self.events if e["event"] == name and words in e["message"]]

    def awaits(self, name, words="", count=1):
        wait_until(lambda: len(self.named(name, words)) >= count or not self.readers[0].is_alive())
        return self.named(name, words)[count - 1]

    def fetch(self, path, **how):
        """Asks the status port of a miner that was given `STATUS_PORT`."""
        request = urllib.request.Request(self.awaits("listening")["url"] + path, **how)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as reply:
            return reply.read().decode()

    def status(self):
        return json.loads(self.fetch("/status"))

    def metrics(self):
        families = text_string_to_metric_families(self.fetch("/metrics"))
        return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    def end(self, status=0):
        self.process.wait(PATIENCE)
        for reader in self.readers:
            reader.join()
        assert status in (None, self.process.returncode)
        return self

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        return self.end(status)


def mine(checkmill, *words, status=0, **how):
    with Miner(checkmill, *words, **how) as miner:
        return miner.end(status)
