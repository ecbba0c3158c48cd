"""Who may use the server, and what a name can reach."""

from urllib.parse import quote

from running_server import as_rows, document, serving, serving_documents

SERVE = "serve", "--root", "root", "--port", 0


def test_it_does_not_start_open_by_accident(checkmill):
    assert "--api-key-file" in checkmill.refuses(*SERVE, "--host", "0.0.0.0")
    empty = checkmill.save("empty", b"\n")
    assert "has no key" in checkmill.refuses(*SERVE, "--api-key-file", empty)
    assert "absent" in checkmill.refuses(*SERVE, "--api-key-file", "absent")
    message = checkmill.refuses(*SERVE, "--api-key-file", checkmill.save("two", b"secret words"))
    assert "no space" in message
    assert "secret" not in message


def test_every_route_but_health_needs_a_key(checkmill):
    keys = checkmill.save(
        "keys", "first-key\r\n\r\n#old-key\r\n# Our second:\r\nsecond-key \r\n".encode("utf-8-sig")
    )
    with serving(checkmill, "--api-key-file", keys) as server:
        assert server.url.startswith("http://127.0.0.1:")
        server.headers = {"Authorization": "Bearer first-key"}
        server.create()
        server.add([0])
        paths = server.ask("GET", "/api-docs/openapi.json")["paths"]
        server.headers = {"Authorization": "bearer second-key"}
        assert len(server.ask("GET", "/health")["indices"]) == 1

        server.headers = {}
        health = server.ask("GET", "/health")
        assert (health["status"], health["indices"], health["index_dir"]) == ("healthy", [], "")
        del paths["/health"]
        for path, methods in paths.items():
            for method in methods.keys() - {"parameters"}:
                assert server.status(method.upper(), path.format(name="docs")) == 401, path
        for wrong in (
            "Bearer",
            "Bearer first-ke",
            "Bearer #old-key",
            "Bearer first-key2",
            "first-key",
            "Basic first-key",
        ):
            assert server.status("GET", "/indices", headers={"Authorization": wrong}) == 401
    assert "-key" not in str(server.events)


def test_a_web_page_cannot_use_a_server_with_no_key(checkmill):
    with serving(checkmill, "--allow-host", "search.test,other.test") as server:
        own = f"127.0.0.1:{server.port}"
        for headers, status in [
            ({"Host": "page.test"}, 403),
            ({"Host": "localhost.page.test"}, 403),
            ({"Host": "127.0.0.1.page.test"}, 403),
            ({"Origin": "http://page.test"}, 403),
            ({"Origin": "null"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": f"http://{own}"}, 200),
            ({"Host": "LocalHost:80"}, 200),
            ({"Host": "[::1]:80"}, 200),
            ({"Host": "other.test:8080"}, 200),
        ]:
            response, _ = server.send("GET", "/indices", headers=headers)
            assert response.status == status, headers
            assert not any(name.lower().startswith("access-control") for name in response.headers)
            assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_a_name_is_never_a_path(checkmill):
    with serving_documents(checkmill) as server:
        before = checkmill.listing()
        names = "..", ".", "../out", "a/b", "a\\b", str(checkmill.folder), "docs\0", ".x", "x" * 201
        for name in names:
            server.ask("POST", "/indices", {"name": name}, 400)
            for method in "GET", "DELETE":
                server.ask(method, "/indices/" + quote(name, safe=""), status=400)
        assert checkmill.listing() == before

        name = "Città 東京 v1.2%"
        server.create(name)
        body = {"documents": [as_rows(document(0))]}
        server.ask("POST", f"/indices/{quote(name)}/update?wait=true", body, 202)
        assert server.ask("GET", "/indices") == [name, "docs"]


def test_a_folder_that_is_no_collection_is_left_alone(checkmill):
    with serving(checkmill) as server:
        notes = server.folder / "docs" / "notes.txt"
        notes.parent.mkdir()
        notes.write_text("mine")
        server.ask("DELETE", "/indices/docs", status=409)
        server.ask("POST", "/indices", {"name": "docs"}, 409)
        assert "collection import" in server.ask("GET", "/indices/docs", status=404)["message"]
        assert list(notes.parent.iterdir()) == [notes]
