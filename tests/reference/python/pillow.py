"""Decoding, turning and resizing by Pillow."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from serve import serve

SAMPLE = Path(__file__).parents[3] / "samples" / "bee.jpg"


def view(path: str, width: int, orientation: int, region: list[float], size: int) -> object:
    """Saves the sample at this width and orientation, then reads one view of it."""
    photo = Image.open(SAMPLE).resize((width, width * 3 // 4))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    photo.save(path, exif=exif, quality=92)

    upright = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    left, top, right, bottom = np.array(region) * (upright.size * 2)
    resized = upright.resize((size, size), Image.Resampling.BICUBIC, (left, top, right, bottom))
    return {"size": upright.size, "pixels": np.asarray(resized).tolist()}


serve(view)
