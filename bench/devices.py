"""Whether a GPU learns and answers as the CPU does."""

import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import photos
from timing import print_table, timed

# One of each family, with the settings that it needs beside those of `SHORT`.
FAMILIES = {
    "resnext50": ["--set=cbam=true"],
    "vit-base": [],
    "deit-base-distilled": [],
    "maxvit-tiny": [],
    "fastervit-0": [],
    "xcit-small": [],
    "vgg16": [],
    "mobilenetv3-large": [],
    "densenet121": [],
    "efficientnet-b0": [],
}
SHORT = ["--recipe=li-net-paper", "--set=cbam=false", "--size=224", "--set=batch=8", "--epochs=2"]


def last_loss(instar: Path, backbone: str, flags: list[str], scratch: Path) -> str:
    out = "".join([backbone, *flags])
    settings = [*SHORT, *FAMILIES[backbone], f"--backbone={backbone}", f"--weights={backbone}.pt"]
    timed([instar, "train", "set", *settings, "--detector=none", f"--out={out}", *flags], scratch)
    with (scratch / f"{out}.history.csv").open() as history:
        return f"{float(list(csv.DictReader(history))[-1]['loss']):.4f}"


def learning(instar: Path, source: Path, device: str, scratch: Path) -> None:
    """Four steps from the same random weights, on the same views of the same photos."""
    for label in "ab":
        photos.small(source, scratch / "set" / "train" / label, count=8)
    (scratch / "set" / "val").mkdir()
    saver = [sys.executable, str(Path(__file__).with_name("peer_ensemble.py")), "save"]
    subprocess.run([*saver, *FAMILIES], check=True, cwd=scratch)
    ways = {
        "CPU, f32": ["--device=cpu", "--precision=f32", "--threads=2"],
        f"{device}, f32": [f"--device={device}", "--precision=f32"],
        f"{device}, by default": [f"--device={device}"],
    }

    def row(backbone: str) -> list[str]:
        return [backbone, *(last_loss(instar, backbone, own, scratch) for own in ways.values())]

    with ThreadPoolExecutor(5) as pool:
        print_table(["loss of the second epoch", *ways], list(pool.map(row, FAMILIES)))


def answering(instar: Path, source: Path, device: str, scratch: Path) -> None:
    """The starter, on the photos as they are."""
    command: list[str | Path] = [instar, "identify", source.resolve(), "--format=jsonl"]
    runs = {own: timed([*command, f"--device={own}"], scratch) for own in ("cpu", device)}
    records = {own: list(map(json.loads, run.lines)) for own, run in runs.items()}
    firsts = {own: [it["candidates"][0]["label"] for it in records[own]] for own in records}
    rows = []
    for own, run in runs.items():
        same = sum(a == b for a, b in zip(firsts[own], firsts["cpu"], strict=True))
        insects = sum(len(record["insects"]) for record in records[own])
        rows.append(
            [own, f"{1000 * run.per_line:.1f}", f"{same} of {len(run.lines)}", str(insects)]
        )
    print_table(["device", "ms a photo", "first candidate as on the CPU", "insects"], rows)
