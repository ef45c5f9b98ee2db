"""Whatever a caller may give as a photo."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeAlias, TypeGuard, Union

from . import _native
from ._options import File, is_file

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

UNNAMED = "-"

InMemory: TypeAlias = Union[bytes, bytearray, memoryview, BinaryIO, "NDArray[Any]", "Image"]


class Named(NamedTuple):
    """A photo in memory, and what its record is to call it."""

    file: File
    photo: InMemory


Photo: TypeAlias = File | InMemory | Named
Photos: TypeAlias = Photo | Iterable[Photo]


def is_one(photos: Any) -> bool:  # noqa: ANN401
    """An array with four axes is a batch, and a folder is its photos."""
    if is_file(photos):
        return not os.path.isdir(photos)
    is_bytes = isinstance(photos, bytes | bytearray | memoryview) or hasattr(photos, "read")
    is_picture = isinstance(photos, Named) or getattr(photos, "ndim", None) in (2, 3)
    return is_bytes or is_picture or not isinstance(photos, Iterable)


def each(photos: Any) -> Iterator[Photo]:  # noqa: ANN401
    """Drawn only as they are needed."""
    for photo in [photos] if is_one(photos) or is_file(photos) else photos:
        yield from _native.photos_at(photo) if is_file(photo) else [photo]


def source(photo: Any, name: File = UNNAMED) -> _native.Source:  # noqa: ANN401
    """Pixels are copied now, since a camera may fill the same array again."""
    if isinstance(photo, Named):
        return source(photo.photo, photo.file)
    if is_file(photo):
        return _native.Source.of_file(photo)
    if isinstance(photo, bytes | bytearray | memoryview):
        return _native.Source.of_bytes(name, bytes(photo))
    if hasattr(photo, "read"):
        return _native.Source.of_bytes(name, photo.read())
    if is_pillows(photo):
        return of_image(photo, name)
    if hasattr(photo, "__array__"):
        return of_array(photo, name)
    raise TypeError(
        f"a photo is a path, bytes, an array or a PIL image, not {type(photo).__name__}"
    )


def is_pillows(photo: object) -> "TypeGuard[Image]":
    return "PIL.Image" in sys.modules and isinstance(photo, sys.modules["PIL.Image"].Image)


def of_image(image: "Image", name: File) -> _native.Source:
    """With its EXIF and colour profile, so that it is turned and coloured as its file would be."""
    image.load()
    exif, profile = image.getexif().tobytes(), image.info.get("icc_profile")
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level / 257 + 0.5)
    elif image.mode in ("I", "F"):
        raise ValueError(f"the range of a mode {image.mode} image is not known; convert it to RGB")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    samples = (image if image.mode == mode else image.convert(mode)).tobytes()
    shape = (image.height, image.width, len(mode))
    return _native.Source.of_samples(name, shape, samples, exif, profile)


def of_array(photo: object, name: File) -> _native.Source:
    import numpy as np

    array = np.asarray(photo)
    shape = (*array.shape, 1) if array.ndim == 2 else array.shape
    if array.dtype != np.uint8 or shape[2:] not in ((1,), (3,), (4,)):
        raise ValueError(
            "an array must be uint8, as (height, width) or (height, width, 3 or 4) in RGB order, "
            f"and this is {array.dtype} {array.shape}"
        )
    return _native.Source.of_samples(name, shape, array.tobytes(), b"", None)
