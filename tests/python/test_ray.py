import csv
import os
import signal
import sys

import instar
import instar.ray
import pyarrow.parquet
import pytest
import ray
from PIL import Image
from ray.cluster_utils import Cluster
from support import BEE, SAMPLES, command, records_by_command

AWKWARD = ["_DSC1", "a#b", "a%20b", "[1] 虫", "a?b*", "trap=7"]
COUNT = 96


@pytest.fixture
def two_nodes():
    node = {"num_cpus": 2, "object_store_memory": 200_000_000}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    ray.init(cluster.address)
    yield
    ray.shutdown()
    cluster.shutdown()


def trap_photos(folder):
    """From January to April, so that a merge out of order would look like a reset clock."""
    folder.mkdir()
    sources = [Image.open(path).convert("RGB") for path in (BEE, SAMPLES / "ladybird.jpg")]
    for number in range(COUNT):
        name = f"2026-{1 + number // 24:02}-{1 + number % 24:02}.jpg"
        sources[number % 2].resize((200 + number, 160)).save(folder / name)
    for number, name in enumerate(AWKWARD):
        sources[0].resize((200, 170 + number)).save(folder / f"{name}.JPG")
    (folder / "cut.jpg").write_bytes(BEE.read_bytes()[:3000])
    (folder / "._hidden.jpg").write_bytes(b"")
    (folder / "notes.txt").write_text("sunny")
    return folder


def kill_a_worker_once(batch, mark):
    """Runs on the first results, while most of the photos are still to come."""
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return batch
    own_cluster = ray.get_runtime_context().get_job_id()
    actors = ray._private.state.actors(job_id=ray.JobID.from_hex(own_cluster)).values()
    workers = [
        own["Pid"]
        for own in actors
        if "Identify" in own["ActorClassName"] and own["State"] == "ALIVE"
    ]
    os.kill(workers[0], signal.SIGKILL)
    mark.write_text("killed")
    return batch


def observations(survey):
    command("export", survey, "--format=csv", "--out", table := survey.with_suffix(".csv"))
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    return sorted(
        tuple(value for key, value in row.items() if key not in ("insect", "id")) for row in rows
    )


def test_every_photo_appears_once_though_a_worker_is_killed(two_nodes, starter, tmp_path):
    photos, parquet, mark = trap_photos(tmp_path / "north"), tmp_path / "results", tmp_path / "mark"
    results = instar.ray.identify(photos, starter, for_survey=True, workers=2)
    watch = {"fn_args": [mark], "batch_format": "pyarrow", "batch_size": None, "num_cpus": 0.1}
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    results.map_batches(kill_a_worker_once, **watch).write_parquet(parquet)
    assert mark.read_text() == "killed"

    rows = pyarrow.parquet.read_table(parquet).drop_columns("entry").to_pylist()
    blank = dict.fromkeys(instar.ray.SCHEMA.names)
    theirs = [blank | record for record in records_by_command(photos)]
    assert sorted(rows, key=lambda row: row["file"]) == theirs
    assert len(theirs) == COUNT + len(AWKWARD) + 1

    merged, direct = tmp_path / "merged.sqlite", tmp_path / "direct.sqlite"
    sound = COUNT + len(AWKWARD)
    assert instar.ray.merge(parquet, merged, starter) == (sound, 0, 1, len(AWKWARD))
    assert instar.ray.merge(parquet, merged, starter) == (0, sound, 1, len(AWKWARD))
    command("identify", photos, "--into", direct)
    assert observations(merged) == observations(direct) != []
    with pytest.raises(ValueError, match="another model"):
        instar.ray.merge(parquet, merged, instar.Model(taxa=taxa_file(tmp_path)))


def taxa_file(folder):
    (folder / "taxa.csv").write_text("name,role\nbee,pest\n")
    return folder / "taxa.csv"


def test_a_uri_lists_the_photos_that_a_path_does(tmp_path):
    photos = trap_photos(tmp_path / "north")
    assert instar.ray.listing(photos.as_uri())[1] == instar.ray.listing(str(photos))[1]
