"""A set shaped like the whole of IP102. Its pictures and network are tiny, so that the time and
memory are instar's own; a real backbone adds a fixed time for each photo."""

from pathlib import Path

import numpy as np
import photos
from PIL import Image
from timing import print_table, timed

SPLITS = {"train": 45_095, "val": 7_508, "test": 22_619}
CLASSES = 102


def write_set(_: Path, folder: Path, share: int) -> Path:
    """One photo in `share`, with a long tail of classes."""
    chance = np.random.default_rng(0)
    looks, odds = chance.integers(0, 200, (CLASSES, 4, 4, 3)), 1 / np.arange(3, CLASSES + 3)
    (folder / "images").mkdir(parents=True)
    (folder / "classes.txt").write_text("".join(f"{n + 1} pest {n}\n" for n in range(CLASSES)))
    for split, count in SPLITS.items():
        labels = chance.choice(CLASSES, count // share, p=odds / odds.sum())
        for number, label in enumerate(labels):
            picture = (looks[label] + chance.integers(0, 56, (4, 4, 3))).astype(np.uint8)
            Image.fromarray(picture).save(folder / "images" / f"{split}{number}.png")
        lines = (f"{split}{number}.png {label}\n" for number, label in enumerate(labels))
        (folder / f"{split}.txt").write_text("".join(lines))
    return folder


def commands(data: Path, name: str, with_training: bool) -> dict[str, list[str | Path]]:
    tiny = ["--backbone=resnet18", "--detector=none"]
    model = f"{name}.safetensors"
    every: dict[str, list[str | Path]] = {
        "teach": [data, *tiny, "--size=32", f"--out={model}"],
        "evaluate": [data, f"--model={model}", "--skip-leaks", "--format=json"],
        "ensemble": [model, model, f"--data={data}", f"--out={name}.both"],
        "info": [model, "--format=json"],
        "export": [model, "--format=onnx", f"--out={name}.onnx"],
        "identify": [data / "images", f"--model={model}", f"--out={name}.csv"],
    }
    short = [*tiny, "--set=size=32", "--set=batch=128", "--epochs=1"]
    training: dict[str, list[str | Path]] = {
        "train": [data, *short, f"--out={name}.trained"],
        "distill": [model, f"--data={data}", *short, f"--out={name}.pupil"],
        "explain": [data / "images/test0.png", f"--model={model}", f"--out={name}.png"],
    }
    return every | training if with_training else every


def like_ip102(instar: Path, scratch: Path) -> None:
    rows = []
    for share in (10, 1):
        data = photos.apart(write_set, scratch, scratch / f"set-{share}", share)
        for name, arguments in commands(data, str(share), with_training=share > 1).items():
            run = timed([instar, name, *arguments], scratch)
            count = sum(SPLITS.values()) // share
            rows.append([name, str(count), f"{run.seconds:.1f}", f"{run.megabytes:.0f}"])
    print_table(["command", "photos in the set", "seconds", "MB"], rows)
