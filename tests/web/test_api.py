import itertools
import json
import random
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from served import SAMPLES, Served, instar, variant

BEE = (SAMPLES / "bee.jpg").read_bytes()


def identify(server, photo):
    return server.client.post("/v1/identify", files={"photo": ("bee.jpg", photo)})


def begin_upload(server, length):
    connection = socket.create_connection(("127.0.0.1", server.link.port))
    connection.sendall(
        f"POST /v1/identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode()
    )
    return connection


def test_the_record_is_that_of_the_command_line(server):
    record = json.loads(instar("identify", SAMPLES / "bee.jpg", "--format=jsonl"))
    assert identify(server, BEE).json() == record | {"file": "bee.jpg"}
    assert server.client.get("/health").json() == {"status": "ok"}


def test_bad_uploads_are_refused_with_their_cause(server):
    for photo, cause in [(BEE[:9000], "ends early"), (b"", "empty")]:
        answer = identify(server, photo)
        assert (answer.status_code, cause in answer.json()["error"]) == (422, True), answer.text
    assert "photo" in server.client.post("/v1/identify", files={"other": BEE}).json()["error"]
    for fields, cause in [({}, "no site"), ({"site": "a", "time": "2026-07-14"}, "taken_at")]:
        answer = server.client.post("/v1/photos", files={"photo": BEE}, data=fields)
        assert cause in answer.json()["error"]
    with begin_upload(server, 10**9) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    for path in ["/..%2f..%2fetc/passwd", "/v1/photos/9", "/v1/sightings/9/crop"]:
        assert server.client.get(path).status_code == 404


def test_overload_asks_for_patience_and_passes(tmp_path):
    with Served(tmp_path / "survey", "--threads=2") as server:
        stalled = [begin_upload(server, 1000) for _ in range(48)]
        server.client.get("/health")
        answer = identify(server, BEE)
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
        for connection in stalled:
            connection.close()
        server.client.get("/health")
        with ThreadPoolExecutor(32) as pool:
            assert {own.status_code for own in pool.map(identify, [server] * 32, [BEE] * 32)} == {
                200
            }


def test_foreign_hosts_and_origins_are_refused(server):
    assert server.link.host == "127.0.0.1"
    for headers, status in [
        ({"host": "example.org"}, 403),
        ({"host": "localhost.example.org"}, 403),
        ({"origin": "https://example.org"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": server.url}, 200),
    ]:
        assert server.client.get("/v1/survey", headers=headers).status_code == status, headers


def test_any_other_address_needs_a_token(tmp_path):
    with Served(tmp_path / "survey", "--host=0.0.0.0") as server:
        client, token = server.client, server.link.params["token"]
        for given, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {token}", 200)]:
            assert client.get("/v1/survey", headers={"authorization": given}).status_code == status
        assert client.get("/health").status_code == 200
        assert client.get(server.link, follow_redirects=True).url.query == b""
        assert client.get("/v1/survey").status_code == 200


def test_schemathesis_finds_no_server_error(server, tmp_path):
    server.add(BEE)
    limits = [
        "--checks=not_a_server_error,response_schema_conformance",
        "--max-examples=10",
        "--seed=0",
    ]
    command = [
        "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        "--phases=coverage,fuzzing",
        *limits,
    ]
    subprocess.run(command, check=True, cwd=tmp_path)


def test_what_was_acknowledged_before_a_kill_is_there_once(tmp_path):
    chance, added, named = random.Random(0), set(), set()
    for _ in range(4):
        with Served(tmp_path / "survey") as server:
            try:
                for number in itertools.count():
                    # However slow the machine, something is acknowledged first.
                    if number == 1:
                        threading.Timer(chance.uniform(0.1, 0.6), server.process.kill).start()
                    photo = server.add(BEE + chance.randbytes(8))
                    added.add(photo["id"])
                    named.add(server.name(photo["sightings"][:1], "mine")["action"])
            except httpx.TransportError:
                pass
    instar("counts", tmp_path / "survey")
    survey = sqlite3.connect(tmp_path / "survey")
    actions = [action for (action,) in survey.execute("SELECT action FROM corrections")]
    assert named and named <= set(actions) and len(actions) == len(set(actions))
    assert added <= {photo for (photo,) in survey.execute("SELECT photo FROM insects")}


def test_a_photo_is_kept_once_and_a_name_can_be_taken_back(server):
    photo = server.add(variant("bee.jpg", 1))
    assert server.add(variant("bee.jpg", 1))["id"] == photo["id"]

    def label():
        return server.client.get("/v1/photos/1").json()["sightings"][0]["label"]

    server.name(photo["sightings"], "x'); DROP TABLE photos; --")
    action = server.name(photo["sightings"], " LadyBird ")["action"]
    assert label() == "ladybird"
    server.client.delete(f"/v1/corrections/{action}").raise_for_status()
    assert label() == "x'); DROP TABLE photos; --"


def test_a_site_shows_its_own_rules(server):
    for number, site in enumerate(["north", "south"]):
        server.add(variant("bee.jpg", number), site=site)
    rule = {"pest": "bee", "per_photo": 1, "sites": ["south"]}
    server.client.post("/v1/rules", json=rule).raise_for_status()
    shown = [server.client.get(f"/v1/counts?site={own}").json() for own in ["north", "south"]]
    assert [len(own["rules"]) for own in shown] == [0, 1]
    paths = server.client.get("/openapi.json").json()["paths"]
    assert "requestBody" in paths["/v1/rules"]["post"]
