"""The loop that answers the Rust tests: a line of JSON in, a line of JSON out."""

import contextlib
import json
import sys
from collections.abc import Callable


def serve(answer: Callable[..., object]) -> None:
    for line in sys.stdin:
        with contextlib.redirect_stdout(sys.stderr):
            result = answer(**json.loads(line))
        print(json.dumps(result), flush=True)
