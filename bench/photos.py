"""Photos to time with, made from real ones. No two are the same."""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image


def crops(source: Path, count: int, size: tuple[int, int], seed: str) -> Iterator[Image.Image]:
    chance = random.Random(seed)
    paths = sorted(path for path in source.rglob("*") if path.suffix.lower() in (".jpg", ".png"))
    for _ in range(count):
        photo = Image.open(chance.choice(paths)).convert("RGB")
        left, top = (chance.uniform(0, 0.1) * side for side in photo.size)
        yield photo.resize(
            size, box=(left, top, left + 0.9 * photo.width, top + 0.9 * photo.height)
        )


def write_small(source: Path, folder: Path, count: int) -> Path:
    folder.mkdir(parents=True)
    for number, photo in enumerate(crops(source, count, (400, 300), folder.name)):
        photo.save(folder / f"{number}.jpg", quality=90)
    return folder


def write_large(source: Path, folder: Path, count: int) -> Path:
    """As from a phone: 12 megapixels, with the grain that makes such a file 3 MB."""
    folder.mkdir(parents=True)
    grain = np.random.default_rng(0).normal(0, 4, (3024, 4032, 1)).round().astype(np.int16)
    for number, photo in enumerate(crops(source, count, (4032, 3024), folder.name)):
        grainy = (np.asarray(photo) + grain).clip(0, 255).astype(np.uint8)
        Image.fromarray(grainy).save(folder / f"{number}.jpg", quality=92)
    return folder


def apart(write: Callable[[Path, Path, int], Path], source: Path, folder: Path, count: int) -> Path:
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write, source, folder, count).result()


def small(source: Path, folder: Path, count: int) -> Path:
    return apart(write_small, source, folder, count)


def large(source: Path, folder: Path, count: int) -> Path:
    return apart(write_large, source, folder, count)
