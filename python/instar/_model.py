"""A model at work on photos."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from . import _native
from ._options import Asking, File, flags, is_file
from ._photos import Photo, Photos, each, is_one, source
from ._records import Record, Records

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._outside import Logits

Result = TypeVar("Result")
STARTER = "starter"
# Lets quick photos pass a slow one, and bounds the memory of a stream.
AHEAD_A_THREAD = 4


class Model:
    """Finds and names insects. One may be shared by threads, and pickled for other processes."""

    def __init__(self, file: File | None = None, **options: Unpack[Asking]) -> None:
        """The same as `load`, but nothing is read until the model is first used."""
        is_starter = file is None or file == STARTER and not os.path.isfile(file)
        self.file = STARTER if file is None or is_starter else os.path.abspath(file)
        self.options = options
        self._packed: tuple[bytes, str] | None = None

    @classmethod
    def load(cls, file: File | None = None, **options: Unpack[Asking]) -> Self:
        """Opens a model file, or else the starter model. Options are those of `instar identify`."""
        model = cls(file, **options)
        _ = model._loaded
        return model

    @cached_property
    def _loaded(self) -> _native.Loaded:
        return _native.Loaded(flags({"model": self.file, **self.options}), self._packed)

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of `logits`."""
        return self._loaded.classes

    def identify(self, photos: Photos) -> Records:
        """A record for each photo: of one, of a folder, or of any mix of them in an iterable.

        A photo that cannot be read gets a failed record, unless it was given alone: that raises.
        """
        if is_file(photos):
            os.stat(photos)
        is_alone = is_one(photos)
        is_held = is_alone or isinstance(photos, Sequence) or hasattr(photos, "ndim")
        records = Records(self._records(photos, keeps_photos=is_held))
        if is_alone and records[0].error:
            raise ValueError(f"{records[0].file}: {records[0].error}")
        return records

    def stream(self, photos: Photos) -> Iterator[Record]:
        """The same, lazily: only a few photos are drawn ahead, and none is kept."""
        return self._records(photos, keeps_photos=False)

    def embed(self, photos: Photos) -> "NDArray[np.float32]":
        """The backbone's features of each whole picture, as (photos, width)."""
        import numpy as np

        rows = self._map(self._loaded.embed, each(photos))
        return np.array([np.array(row, np.float32) for _, row in rows], np.float32)

    def logits(self, files: File | Iterable[File]) -> "Logits":
        """The logits of each photo's main subject, to be fused or scored beside another model's."""
        import numpy as np

        from ._outside import Logits

        rows = self._map(self._loaded.logits, each(files))
        return Logits(self.classes, {str(file): np.array(row, np.float32) for file, row in rows})

    def draw(self, photo: Photo, record: Record) -> bytes:
        """A JPEG of a photo with the insects of its record boxed and named."""
        return self._loaded.draw(source(photo), record.to_json())

    def _records(self, photos: Photos, keeps_photos: bool) -> Iterator[Record]:
        def draw(photo: Photo, record: str) -> bytes:
            return self._loaded.draw(source(photo), record)

        for photo, line in self._map(self._loaded.identify, each(photos)):
            kept = os.path.abspath(photo) if is_file(photo) else photo
            is_kept = is_file(photo) or keeps_photos and not hasattr(photo, "read")
            yield Record.from_json(line, partial(draw, kept) if is_kept else None)

    def _map(
        self, work: Callable[[_native.Source], Result], photos: Iterable[Photo]
    ) -> Iterator[tuple[Photo, Result]]:
        """In order. The photos are drawn on the caller's thread, where their generator expects it."""
        threads = self._loaded.threads
        pool = ThreadPoolExecutor(threads)
        pending: deque[tuple[Photo, Future[Result]]] = deque()
        try:
            for photo in photos:
                pending.append((photo, pool.submit(work, source(photo))))
                while pending and (len(pending) > AHEAD_A_THREAD * threads or pending[0][1].done()):
                    yield pending[0][0], pending.popleft()[1].result()
            for photo, future in pending:
                yield photo, future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _pack(self) -> tuple[bytes, str]:
        return self._packed or self._loaded.packed()

    def __getstate__(self) -> dict[str, Any]:
        """With the model itself, for a machine that lacks its file."""
        return {"file": self.file, "options": self.options, "_packed": self._pack()}

    def __repr__(self) -> str:
        return f"Model({self.file!r})"
