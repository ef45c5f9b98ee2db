"""Times instar beside its peers, in one run. Start it with `cargo xtask bench`."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import audit
import detection
import devices
import ensembles
import installs
import photos
import scale
import season
import surveys
from timing import Timing, print_table, timed, with_memory

ON_DATA = {
    "scenes": detection.scenes,
    "card": detection.card,
    "audit": audit.planted,
    "season": season.season,
    "load": surveys.load,
    "kills": surveys.kills,
    "million": surveys.million,
}
BENCHMARKS = f"identify, memory, train, devices, five, scale or installs; or, with --data, teach, detector, {', '.join(ON_DATA)}"
HERE = Path(__file__).parent
PEERS = {"as installed": "peer_installed.py", "tuned": "peer_tuned.py"}


def identify(instar: Path, source: Path, repeats: int, scratch: Path) -> None:
    folders = {
        "small": photos.small(source, scratch / "small", count=300),
        "12 MP": photos.large(source, scratch / "large", count=60),
    }
    commands: dict[str, list[str | Path]] = {"instar": [instar, "identify", "--format=jsonl"]}
    commands["instar --fast"] = [*commands["instar"], "--fast"]
    commands["instar in Python"] = [sys.executable, HERE / "through_python.py"]
    for name, script in PEERS.items():
        commands[name] = [sys.executable, HERE / script]
    subprocess.run(
        [sys.executable, HERE / "peer_export.py", folders["small"]], check=True, cwd=scratch
    )
    # Fill instar's cache, as the export has filled the tuned peer's.
    for name in ("instar", "instar --fast"):
        timed([*commands[name], folders["small"]], scratch)

    rows = []
    for size, folder in folders.items():
        runs: dict[str, list[Timing]] = {name: [] for name in commands}
        # Taking turns spreads any drift in the machine's speed over all of them.
        for _ in range(repeats):
            for name, command in commands.items():
                runs[name].append(timed([*command, folder], scratch))
        each = {name: statistics.median(run.per_line for run in runs[name]) for name in runs}
        for name, seconds in each.items():
            first = statistics.median(run.line_times[0] for run in runs[name])
            memory = max(run.megabytes for run in runs[name])
            ratio = f"{seconds / each['instar']:.1f}x"
            rows.append(
                [size, name, f"{1000 * seconds:.1f}", ratio, f"{first:.2f}", f"{memory:.0f}"]
            )
    print_table(
        ["photos", "pipeline", "ms a photo", "against instar", "first answer, s", "MB"], rows
    )


def memory(instar: Path, source: Path, scratch: Path) -> None:
    rows = []
    for count in (1, 1_000, 10_000):
        folder = photos.small(source, scratch / str(count), count)
        run = timed([instar, "identify", folder, "--out", f"{count}.csv"], scratch)
        rows.append([str(count), f"{run.seconds:.1f}", f"{run.megabytes:.0f}"])
    # The first run may have had to compile the network.
    print_table(["photos", "seconds", "MB"], rows[1:])


def teach(instar: Path, data: Path, epochs: int, scratch: Path) -> None:
    # An empty cache: installing OpenVINO, compiling and every photo's features are all timed.
    ours = timed([instar, "teach", data, "--out=model", "--cache=cache"], scratch)
    scores = timed([instar, "evaluate", data, "--model=model", "--format=json"], scratch)
    peer = timed([sys.executable, HERE / "peer_finetune.py", data, str(epochs)], scratch)
    accuracy, result = json.loads(scores.lines[0])["accuracy"], json.loads(peer.lines[-1])
    rows = [
        ["instar teach", f"{ours.seconds:.0f}", f"{100 * accuracy:.1f}"],
        [
            f"ResNet-50, {epochs} epochs",
            f"{result['seconds']:.0f}",
            f"{100 * result['accuracy']:.1f}",
        ],
    ]
    print_table([data.name, "seconds to fit", "% right on test"], rows)


def train(instar: Path, source: Path, device: str, scratch: Path) -> None:
    """Two epochs from random weights; the second is timed."""
    data = scratch / "set"
    for label in "ab":
        photos.small(source, data / "train" / label, count=32 if device == "cpu" else 1024)
    (data / "val").mkdir()
    rows = []
    for recipe, backbone, in_timm in [
        ("li-net-paper", "resnext50", "resnext50_32x4d"),
        ("transformer-paper", "vit-base", "vit_base_patch16_224"),
    ]:
        save = (
            f"import timm, torch; torch.save(timm.create_model({in_timm!r}).state_dict(), 'start')"
        )
        subprocess.run([sys.executable, "-c", save], check=True, cwd=scratch)
        settings = [f"--recipe={recipe}", f"--backbone={backbone}", f"--device={device}"]
        settings += ["--epochs=2", "--weights=start", "--detector=none", f"--out={recipe}"]
        _, memory = with_memory([instar, "train", data, *settings], scratch, device)
        with (scratch / f"{recipe}.history.csv").open() as history:
            speed = float(list(csv.DictReader(history))[-1]["photos_a_second"])
        rows.append([backbone, "instar", f"{speed:.1f}", "", f"{memory:.0f}"])
        for name, flags in [("PyTorch", []), ("PyTorch, autocast, channels last", ["--tuned"])]:
            script = HERE / "peer_train.py"
            peer, memory = with_memory(
                [sys.executable, script, data, recipe, device, "2", *flags], scratch, device
            )
            theirs = json.loads(peer.lines[-1])["photos_a_second"]
            rows.append(
                [backbone, name, f"{theirs:.1f}", f"{speed / theirs:.2f}x", f"{memory:.0f}"]
            )
    print_table(["network", "loop", "photos a second", "instar is", "peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    parser.add_argument("--instar", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("which", nargs="*", default=["identify", "memory"], help=BENCHMARKS)
    parser.add_argument(
        "--photos", type=Path, default=HERE.parent / "samples", help="make the photos from these"
    )
    parser.add_argument("--repeats", type=int, default=3, help="of each identify run")
    parser.add_argument(
        "--data", type=Path, help="for teach, one set; else the folder of the starter's sets"
    )
    parser.add_argument(
        "--epochs", type=int, default=10, help="of teach's peer, or of both detectors"
    )
    parser.add_argument("--device", default="cpu", help="for train and devices: cpu, cuda or mps")
    options = parser.parse_args()
    for which in options.which:
        with tempfile.TemporaryDirectory() as scratch:
            if which == "identify":
                identify(options.instar, options.photos, options.repeats, Path(scratch))
            elif which == "memory":
                memory(options.instar, options.photos, Path(scratch))
            elif which == "train":
                train(options.instar, options.photos, options.device, Path(scratch))
            elif which == "devices":
                devices.learning(options.instar, options.photos, options.device, Path(scratch))
                devices.answering(options.instar, options.photos, options.device, Path(scratch))
            elif which == "teach" and options.data:
                teach(options.instar, options.data.resolve(), options.epochs, Path(scratch))
            elif which == "detector" and options.data:
                data = options.data.resolve()
                detection.training(options.instar, data, options.epochs, Path(scratch))
            elif which == "five":
                ensembles.five(options.instar, options.photos, Path(scratch))
            elif which == "scale":
                scale.like_ip102(options.instar, Path(scratch))
            elif which == "installs":
                installs.every_way(Path(scratch))
            elif which in ON_DATA and options.data:
                ON_DATA[which](options.instar, options.data.resolve(), Path(scratch))
            else:
                parser.error(f"choose {BENCHMARKS}")


if __name__ == "__main__":
    main()
