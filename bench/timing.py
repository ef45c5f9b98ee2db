"""Times a program from outside, by when each line of its output arrives."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timing:
    seconds: float
    megabytes: float
    lines: list[str]
    line_times: list[float]

    @property
    def per_line(self) -> float:
        """Seconds a line, after the first tenth of them has warmed the program up."""
        steady = self.line_times[len(self.line_times) // 10 :]
        return (steady[-1] - steady[0]) / (len(steady) - 1)


def timed(command: Sequence[str | Path], folder: Path) -> Timing:
    start, lines, line_times = time.perf_counter(), [], []
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    for line in child.stdout or []:
        if line.startswith("{"):
            line_times.append(time.perf_counter() - start)
            lines.append(line)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(time.perf_counter() - start, peak_bytes / 1e6, lines, line_times)


def with_memory(command: Sequence[str | Path], folder: Path, device: str) -> tuple[Timing, float]:
    """A run, and its peak in megabytes: of the GPU's memory on CUDA, and else of main memory."""
    if device != "cuda":
        run = timed(command, folder)
        return run, run.megabytes
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=100"]
    with subprocess.Popen(["nvidia-smi", "--id=0", *query], stdout=subprocess.PIPE) as watcher:
        try:
            run = timed(command, folder)
        finally:
            watcher.terminate()
        return run, max(map(int, watcher.communicate()[0].split())) * 2**20 / 1e6


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
