"""Scoring a model, or another program's logits, on labelled photos."""

import json
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, Unpack

from . import _commands, _outside
from ._model import Model
from ._options import Asking, File, Files, existing, flags
from ._outside import Logits

if TYPE_CHECKING:
    import pandas


class Examining(Asking, total=False):
    """What `instar evaluate` takes."""

    no_insect: Files
    stages: Files
    skip_leaks: bool
    report: File
    overwrite: bool


@dataclass(frozen=True)
class Evaluation:
    """Shares from 0 to 1, or None where no photo is of the model's classes.

    `scores` is all that `instar evaluate --format json` prints.
    """

    split: str
    photos: int | None
    accuracy: float | None
    accuracy_interval: list[float] | None
    top5: float | None
    macro_precision: float | None
    macro_recall: float | None
    macro_f1: float | None
    roc_auc: float | None
    calibration_error: float | None
    scores: dict[str, Any] = field(repr=False)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row of scores for each class."""
        import pandas

        return pandas.DataFrame(self.scores.get("classes", []))


def evaluate(
    data: Files,
    model: Model | Logits | File | None = None,
    *,
    split: Literal["train", "val", "test", "all"] | None = None,
    seed: int = 0,
    **options: Unpack[Examining],
) -> Evaluation:
    """Scores the `test` photos by default. `seed` splits a set that has no split, for `Logits`."""
    if isinstance(model, Logits):
        logits = list(model.classes), _outside.packed(model.rows)
        printed = _outside.read(data, seed, options).score(logits, split)
    else:
        own = model if isinstance(model, Model) else Model(model)
        given = {"model": own.file, **own.options, **options, "split": split, "format": "json"}
        printed = _commands.run("evaluate", *existing(data), *flags(given))
    scores = json.loads(printed)
    known = {own.name: scores.get(own.name) for own in fields(Evaluation)}
    return Evaluation(**known | {"scores": scores})
