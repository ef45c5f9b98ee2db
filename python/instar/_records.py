"""What instar says about photos. The fields are those of the command's JSON Lines."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from . import _native

if TYPE_CHECKING:
    import pandas

MOST_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Candidate:
    """A class and its probability."""

    label: str
    score: float


@dataclass(frozen=True, slots=True)
class Insect:
    """One insect. `box` is left, top, right and bottom, in pixels of the upright photo."""

    box: tuple[float, float, float, float] | None
    box_score: float | None
    label: str | None
    rank: Literal["class", "genus", "family", "order", "unknown"]
    score: float
    scientific_name: str | None
    taxon_rank: str | None
    stage: str | None
    role: Literal["pest", "beneficial", "neutral"] | None
    unfamiliar: bool
    candidates: tuple[Candidate, ...] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Record:
    """The answer for one photo. `insects` is what instar asserts; `candidates` is for benchmarks."""

    file: str
    status: Literal["ok", "failed"]
    error: str | None = None
    outcome: Literal["insects", "none_found", "poor_photo"] | None = None
    width: int | None = None
    height: int | None = None
    taken_at: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    candidates: tuple[Candidate, ...] = field(default=(), repr=False)
    insects: tuple[Insect, ...] = ()
    _json: str = field(default="", repr=False, compare=False)
    _draw: Callable[[str], bytes] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_json(cls, line: str, draw: Callable[[str], bytes] | None = None) -> Self:
        """From a line of `instar identify --format jsonl`."""
        own = with_candidates(json.loads(line))
        own["insects"] = tuple(map(insect_of, own.get("insects", ())))
        return cls(**own, _json=line, _draw=draw)

    def to_json(self) -> str:
        """The line that the command writes."""
        return self._json

    def to_dict(self) -> dict[str, Any]:
        """The same, parsed."""
        return dict(json.loads(self._json))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each insect, with the columns of the command's CSV."""
        return Records([self]).to_pandas()

    def draw(self) -> bytes:
        """A JPEG of the photo with its insects boxed and named."""
        if self._draw is None:
            raise ValueError("this record does not keep its photo; use Model.draw")
        return self._draw(self._json)

    def _repr_jpeg_(self) -> bytes | None:
        return self.draw() if self._draw and self.status == "ok" else None

    def __reduce__(self) -> tuple[Callable[[str], "Record"], tuple[str]]:
        return Record.from_json, (self._json,)


def with_candidates(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"candidates": tuple(Candidate(**own) for own in fields.get("candidates", ()))}


def insect_of(fields: dict[str, Any]) -> Insect:
    fields["box"] = fields["box"] and tuple(fields["box"])
    return Insect(**with_candidates(fields))


class Records(list[Record]):
    """A list of records, in the order of their photos."""

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each insect, and for each photo with none, with the command's CSV columns."""
        import pandas

        columns, *rows = json.loads(_native.table([record.to_json() for record in self]))
        return pandas.DataFrame(rows, columns=list(columns))

    def _repr_html_(self) -> str:
        from base64 import b64encode
        from html import escape

        def figure(record: Record) -> str:
            jpeg, words = record._repr_jpeg_(), [record.file, record.error]
            picture = (
                f'<img width="320" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
                if jpeg
                else ""
            )
            caption = escape(": ".join(filter(None, words)))
            return f'<figure style="display:inline-block">{picture}<figcaption>{caption}</figcaption></figure>'

        rest = f"<p>and {len(self) - MOST_SHOWN} more</p>" if len(self) > MOST_SHOWN else ""
        return "".join(map(figure, self[:MOST_SHOWN])) + rest
