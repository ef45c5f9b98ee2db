"""The benchmarks of the survey and its server. `data` holds the sets that models/README.md names."""

import random
import sqlite3
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import photos
from timing import print_table, timed

SAMPLE = Path(__file__).parents[1] / "samples" / "ladybird.jpg"


@contextmanager
def served(instar: Path, survey: Path) -> Iterator[tuple[httpx.Client, subprocess.Popen[str]]]:
    command: list[str | Path] = [instar, "serve", survey, "--port=0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            yield (
                httpx.Client(
                    base_url=server.stdout.readline().strip(), timeout=600, trust_env=False
                ),
                server,
            )
        finally:
            server.kill()


def resident_megabytes(server: subprocess.Popen[str]) -> str:
    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])
    return f"{int(kilobytes) / 1000:.0f}"


def load(instar: Path, data: Path, scratch: Path) -> None:
    """32 clients, beside the command line on the same photos."""
    folder = photos.small(data / "forest" / "test", scratch / "small", count=400)
    speed = 1 / timed([instar, "identify", folder, "--format=jsonl"], scratch).per_line
    rows = [["command line", f"{speed:.1f}", "", "", ""]]
    with served(instar, scratch / "load") as (client, server), ThreadPoolExecutor(32) as pool:

        def send(path: Path) -> bool:
            return bool(client.post("/v1/identify", files={"photo": path.read_bytes()}).is_success)

        for turn in (1, 2):
            start = time.perf_counter()
            answered = sum(pool.map(send, folder.iterdir()))
            own = 400 / (time.perf_counter() - start)
            figures = [
                f"{own:.1f}",
                f"{own / speed:.0%}",
                str(400 - answered),
                resident_megabytes(server),
            ]
            rows.append([f"HTTP, round {turn}", *figures])
    print_table(["", "photos a second", "of the command line", "lost", "MB after"], rows)


def kills(instar: Path, data: Path, scratch: Path) -> None:
    chance, photo = random.Random(0), SAMPLE.read_bytes()
    added, named = [], []
    for _ in range(100):
        with served(instar, scratch / "killed") as (client, server), suppress(httpx.TransportError):
            threading.Timer(chance.uniform(0, 0.4), server.kill).start()
            while True:
                files, fields = {"photo": photo + chance.randbytes(8)}, {"site": "north"}
                answer = (
                    client.post("/v1/photos", files=files, data=fields).raise_for_status().json()
                )
                added.append(answer["id"])
                for label in "abcde":
                    naming = {"sightings": [answer["sightings"][0]["id"]], "label": label}
                    named.append(
                        client.post("/v1/corrections", json=naming)
                        .raise_for_status()
                        .json()["action"]
                    )
    timed([instar, "counts", scratch / "killed"], scratch)
    with closing(sqlite3.connect(scratch / "killed")) as survey:
        rows = [["integrity", "", survey.execute("PRAGMA integrity_check").fetchone()[0]]]
        for name, told, query in [
            ("photos", added, "SELECT id FROM photos"),
            ("corrections", named, "SELECT action FROM corrections"),
        ]:
            held = [own for (own,) in survey.execute(query)]
            once = sum(held.count(own) == 1 == told.count(own) for own in told)
            rows.append([name, str(len(told)), str(once)])
    print_table(["after 100 kills", "acknowledged", "held once"], rows)


# 20 sites, 200 days and 25 photos a day, each with ten copies of the first photo's insect.
MULTIPLY = """
CREATE TEMP TABLE n AS WITH RECURSIVE c(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM c LIMIT 1000000) SELECT i FROM c;
INSERT INTO sites SELECT i, 'site ' || i, 0, NULL, NULL FROM n WHERE i <= 20;
INSERT OR IGNORE INTO names (model, label, rank, taxon)
    SELECT 1, value ->> 'label', 'class', coalesce(value -> 'taxon', 'null')
    FROM models, json_each(classes) LIMIT 12;
INSERT OR IGNORE INTO names (model, label, rank, taxon) VALUES (1, '', 'unknown', 'null');
INSERT INTO photos (id, site, fingerprint, file, width, height, taken_at, model, is_poor, is_stale)
    SELECT i, 1 + i % 20, i, i || '.jpg', 400, 300, date('2026-03-01', (i / 500) || ' days'), 1, 0, 0
    FROM n WHERE i <= 100001;
INSERT INTO sightings
    SELECT i, 2 + (i - 2) / 10, i, box, box_score, 1 + abs(random()) % (SELECT count(*) FROM names),
        score, stage, candidates, randomblob(length(look))
    FROM n, sightings WHERE id = 1;
INSERT INTO insects SELECT id, 1 + photo % 20, photo, name, id FROM sightings WHERE id > 1;
"""


def million(instar: Path, data: Path, scratch: Path) -> None:
    survey, photo = scratch / "million", SAMPLE
    timed([instar, "identify", photo, "--into", survey, "--time=2026-03-01"], scratch)
    with closing(sqlite3.connect(survey)) as database:
        database.executescript(f"BEGIN; {MULTIPLY} COMMIT;")
    rows = []
    for command, *options in [
        ["counts"],
        ["export", "--format=csv", "--out=million.csv"],
        ["export", "--format=xlsx", "--out=million.xlsx"],
    ]:
        run = timed([instar, command, survey, *options], scratch)
        name = " ".join(["instar", command, *options[:1]])
        rows.append([name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}"])
    with served(instar, survey) as (client, _):
        for path in [
            "survey",
            "counts",
            "counts?site=site 2",
            "review",
            "review?site=2&label=",
            "photos",
        ]:
            seconds = client.get(f"/v1/{path}").raise_for_status().elapsed.total_seconds()
            rows.append([f"/v1/{path}", f"{seconds:.2f}", ""])
    print_table(["with a million insects", "seconds", "MB"], rows)
