"""Another program's features and logits, keyed by file, so that any model joins a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

from . import _native
from ._model import Model
from ._options import File, Files, Machine, existing, flags

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Rows: TypeAlias = "Mapping[Any, ArrayLike]"
Packed: TypeAlias = tuple[Sequence[File], bytes]


class Example(NamedTuple):
    """A labelled photo. One with boxes has the class of its largest."""

    file: Path
    label: str
    split: str


@dataclass(frozen=True)
class Logits:
    """A model's raw scores: for the path of each photo, one number a class."""

    classes: Sequence[str]
    rows: Rows = field(repr=False)


def examples(data: Files, *, seed: int = 0, **options: Unpack[Machine]) -> list[Example]:
    """The photos of labelled sets in any layout, split as `teach` splits them with this seed."""
    return [Example(*photo) for photo in read(data, seed, options).photos()]


def teach_on(features: Rows, data: Files, *, seed: int = 0, **options: Unpack[Machine]) -> Logits:
    """Fits `teach`'s head on the training photos' features, and gives its logits for every row."""
    return unpacked(*read(data, seed, options).teach(packed(features)))


def fuse(
    members: Sequence[Logits | Model],
    data: Files,
    *,
    fusion: str = "auto",
    seed: int = 0,
    **options: Unpack[Machine],
) -> Logits:
    """Fits `ensemble`'s fusion on the validation photos. A model is run on all but `train`."""
    photos = read(data, seed, options)
    held_out = [file for file, _, split in photos.photos() if split != "train"]
    tables = [own.logits(held_out) if isinstance(own, Model) else own for own in members]
    rule = None if fusion == "auto" else fusion
    return unpacked(*photos.fuse([(list(own.classes), packed(own.rows)) for own in tables], rule))


def read(data: Files, seed: int, options: Mapping[str, object]) -> _native.Examples:
    return _native.Examples(existing(data), seed, flags(options))


def packed(rows: Rows) -> Packed:
    import numpy as np

    table = np.stack([np.asarray(row, np.float32).squeeze() for row in rows.values()])
    if table.ndim != 2:
        raise ValueError(f"each row must be a vector, and these are {table.shape[1:]}")
    return list(rows), table.tobytes()


def unpacked(classes: Sequence[str], rows: Packed) -> Logits:
    import numpy as np

    table = np.frombuffer(rows[1], np.float32).reshape(-1, len(classes))
    return Logits(classes, dict(zip(map(str, rows[0]), table, strict=True)))
