"""Starts `checkmill serve`, and keeps many clients busy on it from one thread.

The requests are made beforehand, and the replies are not parsed, so the clients take little of the
processor from the server.
"""

import base64
import http.client
import itertools
import json
import re
import selectors
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BUILD
from numpy.typing import NDArray


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def ask(self, method: str, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, path, None if body is None else json.dumps(body))
            response = connection.getresponse()
            reply = json.load(response)
        finally:
            connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply}")
        return reply

    def megabytes(self) -> float:
        """Returns the resident memory that is not a mapped file. This needs Linux."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024


@contextmanager
def serving(root: Path) -> Iterator[Server]:
    """The server writes its usual log, to a file."""
    log = root / "log"
    words = BUILD / "checkmill", "serve", "--root", root, "--port", 0, "--device", "cpu"
    with log.open("wb") as file, subprocess.Popen(list(map(str, words)), stderr=file) as process:
        try:
            while not (port := re.search(r"listening on .*:(\d+)\n", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.01)
            yield Server(process, int(port[1]))
        finally:
            process.kill()


def as_base64(rows: NDArray[Any]) -> dict[str, object]:
    text = base64.b64encode(rows.astype("<f4").tobytes()).decode()
    return {"embeddings_b64": text, "shape": rows.shape}


def posting(path: str, body: object) -> bytes:
    text = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}"
    return f"{head}\r\n\r\n{text}".encode()


def is_whole(reply: bytes) -> bool:
    head, gap, body = reply.partition(b"\r\n\r\n")
    if gap and not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(reply.decode())
    return bool(gap) and len(body) == int(head.partition(b"Content-Length:")[2].split()[0])


def latencies(
    server: Server, requests: Sequence[bytes], clients: int, seconds: float
) -> list[float]:
    """Returns the seconds that each request took. A client sends its next once it has a reply."""
    turns, taken = itertools.cycle(requests), []
    pending: dict[socket.socket, tuple[float, bytes]] = {}

    def send(client: socket.socket) -> None:
        pending[client] = time.perf_counter(), b""
        client.sendall(next(turns))

    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        end = time.perf_counter() + seconds
        for _ in range(clients):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(client, selectors.EVENT_READ, client)
            send(client)
        while pending:
            for key, _ in selector.select():
                started, reply = pending.pop(key.data)
                piece = key.data.recv(1 << 16)
                if not piece:
                    raise ConnectionError("the server closed a connection")
                if not is_whole(reply + piece):
                    pending[key.data] = started, reply + piece
                    continue
                now = time.perf_counter()
                taken.append(now - started)
                if now < end:
                    send(key.data)
    return taken
