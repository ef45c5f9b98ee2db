"""Photos to give the package, and the command to compare it with."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

SAMPLES = Path(__file__).parents[2] / "samples"
BEE = SAMPLES / "bee.jpg"
NAMES = ["bee", "grasshopper", "ladybird"]
PATTERNS = {"rings": np.hypot, "stripes": lambda x, _: x, "waves": lambda x, y: y + 3 * np.sin(x)}


def command(*arguments):
    ran = subprocess.run(
        [os.environ["INSTAR"], *arguments], stdout=subprocess.PIPE, text=True, check=False
    )
    assert ran.returncode in (0, 3)
    return ran.stdout


def records_by_command(*arguments):
    return [
        json.loads(line) for line in command("identify", *arguments, "--format=jsonl").splitlines()
    ]


def labelled_set(folder):
    """Pictures of each pattern, split three ways."""
    for label, level in PATTERNS.items():
        for number, split in enumerate(["train"] * 6 + ["val"] * 3 + ["test"] * 3):
            x, y = np.mgrid[-32:32, -32:32] / (1.5 + number / 6)
            (folder / split / label).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray((120 + 100 * np.cos(level(x, y))).astype(np.uint8))
            picture.save(folder / split / label / f"{number}.png")
    return folder
