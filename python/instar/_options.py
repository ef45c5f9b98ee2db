"""Keyword arguments, which are the command line's options under the same names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, TypeGuard

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Sequence[File]


class Machine(TypedDict, total=False):
    """How this machine is used."""

    engine: Literal["auto", "openvino", "rten"]
    precision: Literal["auto", "float", "f32"]
    device: Literal["cpu", "cuda", "mps"]
    threads: int
    cache: File


class Asking(Machine, total=False):
    """How photos are answered."""

    fast: bool
    error_rate: float
    only: Files
    detector: File
    taxa: Files


class Making(Machine, total=False):
    """What every way of making a model takes."""

    overwrite: bool
    detector: File
    no_insect: Files
    taxa: Files
    note: str


class Learning(Making, total=False):
    """What `teach` and `train` take."""

    backbone: str
    size: int
    weights: File
    stages: Files
    seed: int


def flags(options: Mapping[str, object]) -> list[str]:
    """As they would be typed. A list repeats its option, and None and False leave theirs out."""
    typed = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in several(given):
            if value is True:
                typed.append(flag)
            elif name == "error_rate" and isinstance(value, int | float):
                typed.append(f"{flag}={100 * value}%")
            elif value is not None and value is not False:
                typed.append(f"{flag}={os.fspath(value) if is_file(value) else value}")
    return typed


def is_file(value: object) -> TypeGuard[File]:
    return isinstance(value, str | os.PathLike)


def several(given: object) -> Iterable[object]:
    return given if isinstance(given, Iterable) and not is_file(given) else [given]


def as_list(files: Files) -> list[File]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


def existing(files: Files) -> list[str]:
    """Absolute, so that none is taken for an option. One that is missing raises."""
    paths = [Path(own).absolute() for own in as_list(files)]
    for path in paths:
        path.stat()
    return [str(path) for path in paths]
