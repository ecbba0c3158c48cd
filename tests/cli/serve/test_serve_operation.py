"""The server as its operator meets it: settings, log, metrics, description, and stopping."""

import json
import re
import resource

import jsonschema
import numpy as np
import pytest
from conftest import ROOT
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from running_server import as_rows, document, head, serving, serving_documents, wait_until


def test_the_manuals_example(checkmill):
    page = (ROOT / "docs" / "serve.md").read_text()
    with serving(checkmill) as server:
        for path, body in re.findall(r"curl localhost:8080(\S+) -d '(.*?)'", page, re.S):
            response, reply = server.send("POST", path, body.encode())
            assert response.status < 300, reply
    assert [row["text"] for row in json.loads(reply)["results"][0]["metadata"]] == ["bread"]


def test_the_log_has_a_line_for_each_request_and_none_of_its_content(checkmill):
    with serving(checkmill) as server:
        server.create()
        server.add([0], [{"n": "private"}])
        response, _ = server.send(
            "GET", "/indices/docs?key=private", headers={"X-Request-Id": "r7"}
        )
        assert response.headers["X-Request-Id"] == "r7"
        server.post("/metadata/query", 400, condition="private = 1")
        server.status("GET", "/private")
        server.status("GET", "/indices/private%0A")
    assert [(e["method"], e["path"], e["status"]) for e in server.events[:-1]] == [
        ("POST", "/indices", 200),
        ("POST", "/indices/docs/update", 202),
        ("GET", "/indices/docs", 200),
        ("POST", "/indices/docs/metadata/query", 400),
        ("other", "other", 404),
        ("GET", "/indices/{name}", 400),
    ]
    assert server.events[2]["id"] == "r7"
    assert server.events[-1]["event"] == "stopped"
    assert "private" not in str(server.events)


def test_a_log_that_nobody_reads_stops_nothing(checkmill):
    def ask_often(server):
        """These are more lines than the pipe and the server's queue hold together."""
        with server.connect() as client:
            for _ in range(50):
                client.sendall(head(0, "GET /indices") * 100)
                replies = b""
                while replies.count(b"[]") < 100:
                    replies += client.recv(1 << 16) or pytest.fail("the connection was closed")

    with serving(checkmill, reads_log=False) as server:
        ask_often(server)
        lines = next(n for n, line in enumerate(server.process.stdout) if b"were left out" in line)
        assert 4096 <= lines < 5000
        ask_often(server)


def test_a_damaged_index_stays_listed(checkmill):
    with serving_documents(checkmill):
        pass
    next((checkmill.folder / "root" / "docs").glob("*.segment")).unlink()
    with serving(checkmill) as server:
        assert server.ask("GET", "/indices") == ["docs"]
        assert "damaged" in server.ask("GET", "/indices/docs", status=500)["message"]
        server.ask("DELETE", "/indices/docs")
        assert server.ask("GET", "/indices") == []
    assert server.events[0]["event"] == "warning"


def test_listing_closes_no_index_that_is_in_use(checkmill):
    def allow_three_collections():
        resource.setrlimit(resource.RLIMIT_NOFILE, (450, 450))

    with serving(checkmill, preexec_fn=allow_three_collections) as server:
        for name in "a", "docs", "x", "y", "z":
            server.create(name)
            server.ask(
                "POST", f"/indices/{name}/update", {"documents": [as_rows(document(0))]}, 202
            )
        server.search(0)
        for _ in range(2):
            assert len(server.ask("GET", "/indices")) == 5
            text = server.send("GET", "/metrics")[1].decode()
            assert re.findall(r'checkmill_documents{index="(.*)"}', text) == ["docs", "z", "y"]


def test_an_import_keeps_next_plaids_settings(checkmill):
    vectors = checkmill.save("vectors.npy", document(0, 16))
    lengths = checkmill.save("lengths.npy", np.array([4] * 4))
    checkmill.run("plaid", "index", vectors, "--lengths", lengths, "--out", "old")
    importing = "collection", "import", "root/docs", "--from", "old"
    checkmill.save("old/config.json", b"{")
    assert "config.json" in checkmill.run(*importing, status=2)[1]
    checkmill.save("old/config.json", b'{"max_documents": 2, "fts_tokenizer": "trigram"}')
    checkmill.run(*importing)
    with serving(checkmill) as server:
        server.add([9], [{"text": "yeast"}])
        assert server.search(text_query=["eas"])["document_ids"] == [1]


def test_metrics(checkmill):
    with serving_documents(checkmill) as server:
        for number in range(3):
            server.search(number)
        server.post("/search", 400)
        text = server.send("GET", "/metrics")[1].decode()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    route = "POST", "/indices/{name}/search"
    assert samples[("checkmill_requests_total", *route, "200")] == 3
    assert samples[("checkmill_requests_total", *route, "400")] == 1
    assert samples[("checkmill_request_duration_seconds_bucket", *route, "+Inf")] == 4
    assert samples["checkmill_documents", "docs"] == 12
    assert samples["process_resident_memory_bytes",] > 1e6


def test_every_described_route_answers_as_described(checkmill):
    matrices, condition = [as_rows(document(1))], {"condition": "n > ?", "parameters": [9]}
    bodies = {
        "Declaration": {"name": "other", "config": {"nbits": 2}},
        "Limit": {"max_documents": 99},
        "Addition": {"documents": matrices, "metadata": [{"n": 1}]},
        "Condition": condition,
        "Update": condition | {"updates": {"n": 1}},
        "Positions": {"document_ids": [1, 99]},
        "Lookup": {"document_ids": [1]},
        "Search": {"queries": matrices, "filter_condition": "n < 5"},
        "Rerank": {"query": document(1).tolist(), "documents": matrices},
    }
    with serving_documents(checkmill) as server:
        description = server.ask("GET", "/api-docs/openapi.json")
        validate(description)

        def check(value, part):
            schema = part["content"]["application/json"]["schema"]
            jsonschema.Draft202012Validator(schema | description).validate(value)

        operations = [
            (method.upper(), path.format(name="docs"), operation)
            for path, methods in description["paths"].items()
            for method, operation in methods.items()
            if method != "parameters" and path != "/metrics"
        ]
        assert len(operations) == 25
        for method, path, operation in sorted(operations, reverse=True):
            body = None
            if request := operation.get("requestBody"):
                body = bodies[
                    request["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
                ]
                check(body, request)
            status = min(operation["responses"])
            if status == "default":
                failure = description["components"]["responses"]["Failure"]
                check(server.ask(method, path, body, 400), failure)
            else:
                check(server.ask(method, path, body, int(status)), operation["responses"][status])


def test_settings_come_from_a_file(checkmill):
    settings = checkmill.save("serve.conf", b"max-body = 1K\n")
    with serving(checkmill, "--config", settings) as server:
        assert "1024 bytes" in server.ask("POST", "/rerank", b" " * 2000, 413)["message"]


def test_a_port_that_is_taken_is_named(checkmill):
    with serving(checkmill) as server:
        message = checkmill.refuses("serve", "--root", "root", "--port", server.port, status=3)
        assert str(server.port) in message
        assert "in use" in message


def test_a_stop_lets_a_request_finish(checkmill):
    with serving_documents(checkmill) as server, server.connect():
        body = json.dumps({"documents": [as_rows(document(20, 500))]}).encode()
        with server.connect(head(len(body), "POST /indices/docs/update") + body[:-1]) as client:
            wait_until(lambda: server.metric("checkmill_request_memory_bytes") > 100_000)
            server.process.terminate()

            def is_refused():
                try:
                    return server.status("GET", "/indices") == 503
                except ConnectionError:
                    return True

            wait_until(is_refused)
            client.sendall(body[-1:])
            assert b" 202 " in client.recv(100)
        assert server.process.wait(60) == 0
    assert checkmill.json("collection", "info", "root/docs")["documents"] == 13
