"""`instar identify --format=jsonl`, through the Python package."""

import sys

import instar

if __name__ == "__main__":
    for record in instar.Model.load().stream(sys.argv[1]):
        print(record.to_json(), flush=True)
