"""Finds, names and counts crop pests in photos, offline, and learns new ones from a few examples.

>>> import instar
>>> for record in instar.Model.load().identify("samples"):
...     print(record.file, [insect.label for insect in record.insects])
"""

from importlib.util import find_spec
from pathlib import Path

from . import _native
from ._commands import CommandError
from ._evaluation import Evaluation, evaluate
from ._learning import ensemble, teach, train
from ._model import Model
from ._outside import Example, Logits, examples, fuse, teach_on
from ._photos import Named
from ._records import Candidate, Insect, Record, Records

__all__ = [
    "Candidate",
    "CommandError",
    "Evaluation",
    "Example",
    "Insect",
    "Logits",
    "Model",
    "Named",
    "Record",
    "Records",
    "ensemble",
    "evaluate",
    "examples",
    "fuse",
    "teach",
    "teach_on",
    "train",
]
__version__ = _native.VERSION

# Only its libraries are used, so it is found and not imported.
if (_openvino := find_spec("openvino")) and _openvino.origin:
    _native.look_for_openvino_in(Path(_openvino.origin).parents[1])
