"""An Ergo pool and an Ergo node for the tests. Both check nonces with hashlib."""

import functools
import hashlib
import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from loopback import WebServer, listening

# From sigma-rust's tests.
ADDRESS = "9fRAWhdxEsTcdb8PhGNrZfwqa65zfkuYHAMmkQLcic1gdLSV5vA"
ROWS = 67
COMMAND = "ergo", "mine", "--state", "state", "--threads", 1, "--rows", ROWS
PAD = b"".join(i.to_bytes(8, "big") for i in range(1024))


def blake(data):
    return hashlib.blake2b(data, digest_size=32).digest()


@functools.cache
def row(height, index):
    return blake(index.to_bytes(4, "big") + height.to_bytes(4, "big") + PAD)[1:]


def hit(height, msg, nonce, rows):
    work = msg + nonce.to_bytes(8, "big")
    seed = blake(row(height, int.from_bytes(blake(work)[24:], "big") % rows) + work) * 2
    picks = (int.from_bytes(seed[k : k + 4], "big") % rows for k in range(32))
    total = sum(int.from_bytes(row(height, i), "big") for i in picks)
    return int.from_bytes(blake(total.to_bytes(32, "big")), "big")


class Job:
    def __init__(self, name="0", height=1_800_000, tries=5000, msg=None):
        self.name, self.height, self.target = name, height, 2**256 // tries
        self.msg = msg or blake(name.encode())

    def is_won_by(self, nonce, rows=ROWS):
        return hit(self.height, self.msg, int(nonce, 16), rows) < self.target


def notice(method, *params):
    return {"id": None, "method": method, "params": params}


class Pool:
    """A pool that speaks as Miningcore does.

    A subclass for another dialect overrides what differs.
    """

    def __init__(self):
        self.prefix, self.job, self.jobs, self.rows = "27ae", Job(), {}, ROWS
        self.heard, self.shares, self.bad_shares, self.connections = [], [], [], 0
        self.is_up, self.socket = True, None
        self.lock = threading.RLock()

    def command(self, *more):
        return *COMMAND, "--pool", self.url, "--user", f"{ADDRESS}.rig", *more

    def notify(self, job, clean=True):
        self.job = self.jobs[job.name] = job
        return notice(
            "mining.notify",
            job.name,
            job.height,
            job.msg.hex(),
            "",
            "",
            2,
            str(job.target),
            "",
            clean,
        )

    def subscribe(self, request):
        return [
            {
                "id": request["id"],
                "result": [None, self.prefix, 8 - len(self.prefix) // 2],
                "error": None,
            }
        ]

    def authorize(self, request):
        difficulty = notice("mining.set_difficulty", 1)
        return [{"id": request["id"], "result": True}, difficulty, self.notify(self.job)]

    def nonce_of(self, params):
        _, _, suffix, time, nonce = params
        assert time
        assert len(nonce) == 16
        assert nonce == nonce.lower()
        assert nonce[len(self.prefix) :] == suffix
        return nonce

    def submit(self, request):
        name, nonce = request["params"][1], self.nonce_of(request["params"])
        job = self.jobs[name]
        is_new = all((self.jobs[n].msg, other) != (job.msg, nonce) for n, other in self.shares)
        is_good = is_new and nonce.startswith(self.prefix) and job.is_won_by(nonce, self.rows)
        (self.shares if is_good else self.bad_shares).append((name, nonce))
        return [{"id": request["id"], "result": is_good, "error": None}]

    def hear(self, request):
        self.heard.append(request)
        method = request.get("method", "").removeprefix("mining.")
        return getattr(self, method)(request) if hasattr(self, method) else []

    def write(self, data):
        self.socket.sendall(data)

    def send(self, *messages):
        lines = (m if isinstance(m, bytes) else json.dumps(m).encode() + b"\n" for m in messages)
        with self.lock:
            self.write(b"".join(lines))

    def hang_up(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def serve(self, connection, lines):
        if not self.is_up:
            return
        with self.lock:
            self.socket = connection
            self.connections += 1
        for line in lines:
            with self.lock:
                if line.endswith(b"\n") and self.socket is connection:
                    self.send(*self.hear(json.loads(line)))
        with self.lock:
            if self.socket is connection:
                self.socket = None

    @contextmanager
    def running(self, tls=None):
        pool = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                pool.serve(self.connection, self.rfile)

        with listening(Handler, tls) as address:
            self.url = f"stratum+{'ssl' if tls else 'tcp'}://{address}"
            yield self


class Node(WebServer):
    def __init__(self):
        super().__init__()
        self.job, self.blocks, self.bad_nonces = Job(), [], []

    def command(self, *more):
        return *COMMAND, "--node", self.url, *more

    def candidate(self, body):
        return 200, {"msg": self.job.msg.hex(), "b": self.job.target, "h": self.job.height}

    def solution(self, body):
        if not self.job.is_won_by(body["n"]):
            self.bad_nonces.append(body["n"])
            return 500, {
                "error": 500,
                "reason": "internal-server-error",
                "detail": "Invalid solution",
            }
        self.blocks.append(body["n"])
        self.job = Job(body["n"], self.job.height + 1)
        return 200, b""
