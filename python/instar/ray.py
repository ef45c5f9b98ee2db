"""Many machines, through Ray Data. It needs the extra: `pip install "./instar[ray]"`."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.dataset
import ray
from pyarrow.fs import FileSelector, FileSystem, LocalFileSystem

from . import _native
from ._model import Model
from ._options import File, Files, as_list, existing, flags

__all__ = ["SCHEMA", "Merged", "identify", "merge", "read_photos"]

BATCH = 16
TEXT, NUMBER = pa.string(), pa.float64()
CANDIDATES = pa.list_(pa.struct({"label": TEXT, "score": NUMBER}))
INSECT = {
    "box": pa.list_(NUMBER),
    "box_score": NUMBER,
    "label": TEXT,
    "rank": TEXT,
    "score": NUMBER,
    **dict.fromkeys(["scientific_name", "taxon_rank", "stage", "role"], TEXT),
    "unfamiliar": pa.bool_(),
    "candidates": CANDIDATES,
}
# Stated, since a batch with no insect or no time would otherwise give its file other types.
SCHEMA = pa.schema(
    {
        **dict.fromkeys(["file", "status", "error", "outcome"], TEXT),
        "width": pa.int64(),
        "height": pa.int64(),
        "taken_at": TEXT,
        "latitude": NUMBER,
        "longitude": NUMBER,
        "candidates": CANDIDATES,
        "insects": pa.list_(pa.struct(INSECT)),
    }
)
ENTRY = pa.field("entry", pa.large_binary())


def read_photos(places: Files) -> ray.data.Dataset:
    """The `path` and `bytes` of each photo in folders that every node sees, or at `s3://` URIs."""
    listed = [listing(os.fspath(own)) for own in as_list(places)]
    files = list(dict.fromkeys(file for _, files in listed for file in files))
    if len({system.type_name for system, _ in listed}) > 1:
        raise ValueError("read each kind of storage by itself, and join them with Dataset.union")
    if not files:
        raise ValueError(f"there are no photos in {places}")
    return ray.data.read_binary_files(files, filesystem=listed[0][0], include_paths=True)


def listing(place: str) -> tuple[FileSystem, list[str]]:
    """Ray's own would pass over names such as _DSC0001.JPG, and take in a drive's thumbnails."""
    if "://" not in place:
        return LocalFileSystem(), _native.photos_at(*existing(place))
    system, root = FileSystem.from_uri(place)
    if system.get_file_info(root).is_file:
        return system, [root]
    found = system.get_file_info(FileSelector(root, recursive=True))
    files = (own.path for own in found if own.is_file)
    return system, sorted(own for own in files if _native.is_photo_path(own.removeprefix(root)))


def identify(
    photos: Files | ray.data.Dataset,
    model: Model | None = None,
    *,
    for_survey: bool = False,
    workers: int | None = None,
) -> ray.data.Dataset:
    """A lazy dataset with one row a photo, in `SCHEMA`; keep it with its `write_parquet`.

    Each worker has one core, and loads the model once; by default they grow with the cluster.
    `for_survey` adds the column that `merge` needs, which holds a preview and the crops.
    """
    dataset = photos if isinstance(photos, ray.data.Dataset) else read_photos(photos)
    model = model or Model()
    machine = {name: model.options.get(name) for name in ("engine", "precision")}
    settings = flags({**machine, "threads": 1})
    pool = ray.data.ActorPoolStrategy(size=workers) if workers else ray.data.ActorPoolStrategy()
    return dataset.map_batches(
        Identify,
        fn_constructor_args=(settings, ray.put(model._pack()), for_survey),
        batch_format="pyarrow",
        batch_size=BATCH,
        num_cpus=1,
        compute=pool,
    )


class Identify:
    """The step that each worker runs."""

    def __init__(self, settings: list[str], packed: ray.ObjectRef, for_survey: bool) -> None:
        self.model, self.for_survey = _native.Loaded(settings, ray.get(packed)), for_survey

    def __call__(self, batch: pa.Table) -> pa.Table:
        rows = [self.row(own["path"], own["bytes"]) for own in batch.to_pylist()]
        return pa.Table.from_pylist(rows, SCHEMA.append(ENTRY) if self.for_survey else SCHEMA)

    def row(self, path: str, contents: bytes) -> dict[str, Any]:
        photo = _native.Source.of_bytes(path, contents)
        line, entry = (
            self.model.enter(photo) if self.for_survey else (self.model.identify(photo), None)
        )
        return {**json.loads(line), ENTRY.name: entry}


class Merged(NamedTuple):
    """How many photos were `added`, were `held` already, or had `failed`; and how many lack a time."""

    added: int
    held: int
    failed: int
    undated: int


def merge(
    parquet: File,
    survey: File,
    model: Model | None = None,
    *,
    site: str | None = None,
    site_from: Literal["folder", "name"] = "folder",
    trap: bool = False,
) -> Merged:
    """Adds to a survey what `identify(..., model, for_survey=True)` wrote. It can be run again."""
    results = pyarrow.dataset.dataset(os.fspath(parquet), format="parquet")
    if ENTRY.name not in results.schema.names:
        raise ValueError(f"{parquet} was not identified with for_survey=True")
    if site_from not in ("folder", "name"):
        raise ValueError(f"site_from is 'folder' or 'name', not {site_from!r}")
    model = model or Model()
    named = model._loaded, Path(model.file).name
    intake = _native.Intake(survey, named, site, site_from == "name", trap)
    counts: Counter[str] = Counter()
    for entry in in_order(results, Path(survey).parent):
        is_new, is_undated = intake.add(entry) if entry else (False, False)
        counts["added" if is_new else "held" if entry else "failed"] += 1
        counts["undated"] += is_undated
    return Merged(*(counts[name] for name in Merged._fields))


def in_order(results: pyarrow.dataset.Dataset, scratch: Path) -> Iterator[bytes]:
    """Workers finish in any order, but a survey tells a reset clock by the photo that came before."""
    with tempfile.TemporaryFile(dir=scratch) as spool:
        places = []
        for batch in results.to_batches(columns=["file", ENTRY.name], batch_size=BATCH):
            for row in batch.to_pylist():
                places.append((row["file"], spool.tell(), spool.write(row[ENTRY.name] or b"")))
        for _, start, length in sorted(places):
            spool.seek(start)
            yield spool.read(length)
