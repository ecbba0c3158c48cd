"""Starts `checkmill serve` on loopback, sends it requests, and makes documents for it."""

import base64
import http.client
import json
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np

WIDTH = 16


def document(number, tokens=4, width=WIDTH):
    """Returns rows of unit length. The same number always gives the same rows."""
    rows = np.random.default_rng(number).standard_normal((tokens, width))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def as_rows(matrix):
    return {"embeddings": matrix.tolist()}


def as_base64(matrix):
    text = base64.b64encode(matrix.astype("<f4").tobytes()).decode()
    return {"embeddings_b64": text, "shape": list(matrix.shape)}


def maxsim(query, rows):
    return float((query.astype(float) @ rows.astype(float).T).max(axis=1).sum())


def head(length, start="POST /indices/docs/search"):
    return f"{start} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    def __init__(self, process, folder, reads_log):
        self.process, self.folder = process, folder
        line = process.stdout.readline()
        assert line, process.stderr.read().decode()
        self.url = json.loads(line)["url"]
        self.port = urlsplit(self.url).port
        self.headers = {}
        self.events = []
        self.reader = threading.Thread(target=self.read_log if reads_log else None)
        self.reader.start()

    def read_log(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def send(self, method, path, body=None, headers=None):
        """Returns the response and its bytes. A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def status(self, *request, **how):
        return self.send(*request, **how)[0].status

    def ask(self, method, path, body=None, status=200, **how):
        response, text = self.send(method, path, body, **how)
        assert response.status == status, text
        assert response.headers["Content-Type"] == "application/json"
        return json.loads(text)

    def post(self, path, status=200, **body):
        return self.ask("POST", "/indices/docs" + path, body, status)

    def create(self, name="docs", **config):
        return self.ask("POST", "/indices", {"name": name, "config": config})

    def add(self, numbers, metadata=None, tokens=4):
        documents = [as_base64(document(number, tokens)) for number in numbers]
        metadata = metadata or [{"n": number} for number in numbers]
        return self.post("/update", 202, documents=documents, metadata=metadata)

    def delete(self, condition, *parameters, status=202):
        body = {"condition": condition, "parameters": parameters}
        return self.ask("DELETE", "/indices/docs/documents", body, status)

    def search(self, number=None, top_k=10, **body):
        if number is not None:
            body["queries"] = [as_rows(document(number))]
        (hits,) = self.post("/search", params={"top_k": top_k}, **body)["results"]
        return hits

    def numbers(self):
        return [row["n"] for row in self.ask("GET", "/indices/docs/metadata")["metadata"]]

    def metric(self, name):
        lines = self.send("GET", "/metrics")[1].decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(name + " "))

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(first_bytes)
        return connection

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.process.stderr.read().decode()
        self.reader.join()


@contextmanager
def serving(checkmill, *options, reads_log=True, **how):
    """Unless the test has ended it, the server must stop in order, which a sanitizer checks."""
    words = "serve", "--root", "root", "--port", 0, "--json", *options
    with checkmill.start(*words, **how) as process:
        server = None
        try:
            server = Server(process, checkmill.folder / "root", reads_log)
            yield server
            if process.returncode is None:
                server.stop()
        finally:
            process.kill()
            if server:
                server.reader.join()


@contextmanager
def serving_documents(checkmill, *options, count=12):
    with serving(checkmill, *options) as server:
        server.create()
        server.add(range(count))
        yield server
