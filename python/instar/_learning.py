"""Making models. Each function is the command of the same name, and takes its options."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from . import _commands
from ._model import Model
from ._options import File, Files, Learning, Machine, Making, existing, flags


def teach(
    data: Files,
    out: File,
    *,
    from_model: Model | File | None = None,
    backbone_of: Model | File | None = None,
    framing: Literal["auto", "crop", "whole", "both"] | None = None,
    **options: Unpack[Learning],
) -> Model:
    """Makes a model from labelled photos in a minute or two, or adds them to `from_model`."""
    bases = {"from": from_model, "backbone_of": backbone_of}
    own = {name: file_of(model) for name, model in bases.items() if model is not None}
    return make("teach", existing(data), out, {**own, "framing": framing, **options})


def train(
    data: Files,
    out: File,
    *,
    recipe: File | None = None,
    epochs: int | None = None,
    settings: Mapping[str, str | float | bool] | None = None,
    **options: Unpack[Learning],
) -> Model:
    """Trains a whole network. `settings` change the recipe. If stopped, the same call goes on."""
    changes = [
        f"{key}={json.dumps(value) if isinstance(value, bool) else value}"
        for key, value in (settings or {}).items()
    ]
    own = {"recipe": recipe, "epochs": epochs, "set": changes}
    return make("train", existing(data), out, {**own, **options})


def ensemble(
    models: Sequence[Model | File],
    data: Files,
    out: File,
    *,
    fusion: str = "auto",
    every_member: bool = False,
    **options: Unpack[Making],
) -> Model:
    """Joins models of the same classes into one, fitted on the validation photos of `data`."""
    own = {"data": existing(data), "fusion": fusion, "every_member": every_member}
    return make("ensemble", [file_of(model) for model in models], out, {**own, **options})


def file_of(model: Model | File) -> str:
    return (model if isinstance(model, Model) else Model(model)).file


def make(command: str, inputs: list[str], out: File, options: Mapping[str, Any]) -> Model:
    print(_commands.run(command, *inputs, *flags({"out": out, **options})), end="", file=sys.stderr)
    kept = Machine.__annotations__.keys() - {"device"}
    return Model(out, **{name: value for name, value in options.items() if name in kept})
