"""Long jobs run as the command, in a process of their own, which Ctrl-C can end at once."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

SOME_PHOTOS_FAILED, WRONG_USAGE = 3, 2
ERROR = "error: "
# The package may be importable only through a change that the caller made to `sys.path`.
START = """
import sys
sys.path.append(sys.argv.pop(1))
from instar.__main__ import main
sys.exit(main())
"""


class CommandError(RuntimeError):
    """Nothing could be done. The message says why."""


def run(*arguments: str) -> str:
    """Returns what the command printed. Its progress and warnings go to `sys.stderr`."""
    command = [sys.executable, "-P", "-c", START, str(Path(__file__).parents[1]), *arguments]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as printed,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # It must get one signal and not two, or training would stop without a checkpoint.
            start_new_session=True,
        ) as child,
    ):
        try:
            error = relay(child.stderr or [])
            status = child.wait()
        except BaseException:
            child.terminate()
            child.communicate()
            raise
        if status == WRONG_USAGE:
            raise ValueError(error.split("\n\n")[0])
        if status not in (0, SOME_PHOTOS_FAILED):
            raise CommandError(error or f"instar ended with status {status}")
        printed.seek(0)
        return printed.read()


def relay(lines: Iterable[str]) -> str:
    """Passes on all but the error, which comes last, and returns that."""
    error = ""
    for line in lines:
        if error or line.startswith(ERROR):
            error += line
        else:
            print(line, end="", file=sys.stderr, flush=True)
    return error.removeprefix(ERROR).strip()
