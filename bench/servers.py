"""Servers on loopback that hand out work and accept any answer, without checking it."""

import json
import os
import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import Words
from jobs import KEY


def in_background(task: Callable[[], object]) -> None:
    threading.Thread(target=task, daemon=True).start()


def serve_json(answer: Callable[[str, Any], object]) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            text = json.dumps(answer(self.path, json.loads(body or "null")))
            with suppress(OSError):
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{text}".encode())

        do_GET = do_POST

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    in_background(server.serve_forever)
    return f"http://127.0.0.1:{server.server_port}"


def webcash(difficulty: Callable[[], int], report_seconds: float) -> Words:
    def answer(path: str, _: Any) -> object:
        time.sleep(report_seconds if path.endswith("report") else 0)
        bits = dict.fromkeys(("difficulty_target", "difficulty_target_bits"), difficulty())
        return {"status": "success", "mining_amount": "20", "mining_subsidy_amount": "1", **bits}

    url = serve_json(answer)
    return "webcash", "mine", "--server", url, "--state", url.split(":")[2], "--accept-terms"


def bittensor(block_seconds: float) -> Words:
    # Parts of the keys of NetworksAdded, NetworkPowRegistrationAllowed and Difficulty.
    stored = {
        "0e30450fc4d507a8": "0x01",
        "d9609d5bbf07471b": "0x01",
        "7d15dd66fbf0cbda": "0x" + "ff" * 8,
    }

    def answer(_: str, body: Any) -> object:
        if body["method"] == "state_getRuntimeVersion":
            return {"result": {"specVersion": 497}}
        if body["method"] == "chain_getHeader":
            return {"result": {"number": hex(int(time.time() / block_seconds))}}
        if body["method"] == "chain_getBlockHash":
            return {"result": f"{body['params'][0]:064x}"}
        return {
            "result": [{"changes": [[key, stored.get(key[34:50])] for key in body["params"][0]]}]
        }

    return (
        "bittensor",
        "mine",
        "--rpc",
        serve_json(answer),
        "--netuid",
        1,
        "--hotkey",
        KEY,
        "--coldkey",
        KEY,
    )


class Pool:
    def __init__(self, rows: int, tries: int) -> None:
        self.tries, self.height, self.jobs = tries, 1, 0
        self.shares: queue.Queue[str] = queue.Queue()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.miner: socket.socket | None = None
        url = f"stratum+tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        login = "--user", "bench", "--no-address-check"
        self.words: Words = "ergo", "mine", "--pool", url, *login, "--state", "ergo", "--rows", rows
        in_background(self.serve)

    def send(self, message: object) -> None:
        if miner := self.miner:
            with suppress(OSError):
                miner.sendall(json.dumps(message).encode() + b"\n")

    def new_job(self) -> str:
        self.jobs += 1
        name, target = str(self.jobs), str(2**256 // self.tries)
        params = name, self.height, os.urandom(32).hex(), "", "", 2, target, "", True
        self.send({"method": "mining.notify", "params": params})
        return name

    def hang_up(self) -> None:
        if miner := self.miner:
            with suppress(OSError):
                miner.shutdown(socket.SHUT_RDWR)

    def serve(self) -> None:
        while True:
            self.miner, _ = self.listener.accept()
            self.miner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.miner, suppress(OSError):
                for line in self.miner.makefile():
                    self.hear(json.loads(line))

    def hear(self, request: Any) -> None:
        is_first = request["method"] == "mining.subscribe"
        self.send({"id": request["id"], "result": [None, "27ae", 6] if is_first else True})
        if is_first:
            self.new_job()
        if request["method"] == "mining.submit":
            self.shares.put(request["params"][1])
