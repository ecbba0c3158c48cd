"""Clients that ask for too much, are too slow, or vanish."""

import http.client
from contextlib import ExitStack, suppress

import pytest
from running_server import head, serving, serving_documents, wait_until


def response_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def is_closed(connection, seconds):
    connection.settimeout(seconds)
    try:
        return connection.recv(1) == b""
    except TimeoutError:
        return False
    except ConnectionError:
        return True


def test_a_large_body_is_refused(checkmill):
    with serving_documents(checkmill, "--max-body", "16K") as server:
        with server.connect(head(10**15)) as connection:
            assert response_on(connection).status == 413
        client = http.client.HTTPConnection("127.0.0.1", server.port)
        for pieces, status in (20, 413), (10, 200):
            body = [b'{"text_query": ["1"]', *[b" " * 1024] * pieces, b"}"]
            client.request("POST", "/indices/docs/search", iter(body))
            response = client.getresponse()
            assert response.status == status, response.read()
            response.read()
        client.close()


def test_memory_is_shared_out_and_comes_back(checkmill):
    options = "--max-body", "2M", "--max-request-memory", "3M"
    with serving_documents(checkmill, *options) as server:
        large = b'{"text_query": ["1"]}' + b" " * 600_000
        with server.connect(head(2_000_000) + b" " * 1_999_000):
            wait_until(lambda: server.metric("checkmill_request_memory_bytes") >= 1_999_000)
            response, _ = server.send("POST", "/indices/docs/search", large)
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            assert server.search(3)["document_ids"][0] == 3
        wait_until(lambda: server.metric("checkmill_request_memory_bytes") < 100_000)
        assert server.status("POST", "/indices/docs/search", large) == 200


def test_health_keeps_no_body(checkmill):
    options = "--max-body", "2M", "--max-request-memory", "1M"
    with serving(checkmill, *options) as server:
        assert server.status("GET", "/health", b" " * 2_000_000) == 200


def test_connections_past_the_limit_get_503(checkmill):
    with serving(checkmill, "--max-connections", 4) as server:
        with ExitStack() as idle:
            for _ in range(4):
                idle.enter_context(server.connect())
            assert server.status("GET", "/indices") == 503
            assert server.status("GET", "/health") == 200
        wait_until(lambda: server.status("GET", "/indices") == 200)


@pytest.mark.parametrize("start", [b"GET /health HTTP/1.1\r\nX-Slow: ", head(100_000)])
def test_a_silent_or_slow_client_is_cut_off(checkmill, start):
    with (
        serving(checkmill, "--idle-timeout", 0.3) as server,
        server.connect(start) as silent,
        server.connect(start) as slow,
    ):

        def sends_a_byte_in_vain():
            with suppress(ConnectionError):
                slow.sendall(b"a")
            return is_closed(slow, 0.05)

        wait_until(sends_a_byte_in_vain)
        assert is_closed(silent, 60)
    statuses = [event["status"] for event in server.events if event["event"] == "request"]
    assert statuses == [408, 408] * start.startswith(b"POST")


def test_what_is_not_http_does_no_harm(checkmill):
    with serving_documents(checkmill) as server:
        for garbage in (
            b"\x16\x03\x01\x02\x00" * 50,
            b"GET /" + b"a" * 200_000 + b" HTTP/1.1\r\n\r\n",
            head(-5),
            head(100) + b"{",
            b"GET /indices/% HTTP/1.0\r\n\r\n",
        ):
            with suppress(ConnectionError):
                server.connect(garbage).close()
        assert len(server.numbers()) == 12
        wait_until(lambda: server.metric("checkmill_connections") == 1)
