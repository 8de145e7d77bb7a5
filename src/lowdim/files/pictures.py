"""Pictures in and out, with their bit depth, transparency and colour profile.

Pillow reads and writes them, except for the types that it would change, such as 16 bits in several
channels: pypng and tifffile take those.
"""

import io
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import png
import tifffile
from PIL import Image, ImageOps

from lowdim.files.atomic import replacing

MAX_PIXELS = 80_000_000
SAVING: dict[Any, Any] = {"JPEG": {"quality": 95}, "WEBP": {"lossless": True, "exact": True}}
WITH_ALPHA = (2, 4)  # numbers of channels
AS_THEY_ARE = ("L", "LA", "RGB", "RGBA", "I;16", "I;16B", "I;16L", "I", "F")


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    profile: bytes | None = None

    def corner(self) -> "Picture":
        return replace(self, pixels=self.pixels[:16, :16])


def read_picture(path: Path) -> Picture:
    path.stat()
    too_large = f"{path} has more pixels than the limit of {MAX_PIXELS:,}. Cut it into tiles."
    try:
        if path.suffix.lower() in (".tif", ".tiff") and (deep := _deep_tiff(path, too_large)) is not None:
            return Picture(deep)
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(too_large)
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise ValueError(f"{path} holds several frames. Save the one to restore by itself.")
            pixels = _pixels(image, path)
            return Picture(pixels, None if image.mode == "CMYK" else image.info.get("icc_profile"))
    except Image.DecompressionBombError as error:
        raise ValueError(too_large) from error
    except (OSError, SyntaxError, png.Error, tifffile.TiffFileError) as error:
        raise ValueError(f"{path} is not a picture, or is damaged.") from error


def _suits_pillow(dtype: Any, channels: int) -> bool:
    return bool(dtype == np.uint8 or (channels == 1 and dtype in (np.uint16, np.float32)))


def _deep_tiff(path: Path, too_large: str) -> np.ndarray | None:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if page.dtype == bool or _suits_pillow(page.dtype, page.samplesperpixel) or len(file.pages) > 1:
            return None
        if page.imagewidth * page.imagelength > MAX_PIXELS:
            raise ValueError(too_large)
        return np.moveaxis(page.asarray(), page.axes.index("S"), 2) if "S" in page.axes else page.asarray()


def _pixels(image: Image.Image, path: Path) -> np.ndarray:
    multichannel, tiles = len(image.getbands()) > 1, getattr(image, "tile", ())
    if multichannel and any(tile.codec_name.startswith("ppm") and tile.args[-1] > 255 for tile in tiles):
        raise ValueError(f"{path} has 16 bits in colour, which is read only from PNG and TIFF. Convert it.")
    deep_png = image.format == "PNG" and any(";16" in str(tile.args) for tile in tiles)
    if deep_png and (multichannel or "transparency" in image.info):
        width, height, rows, about = png.Reader(bytes=path.read_bytes()).asDirect()
        return np.vstack(list(rows)).astype(np.uint16).reshape(height, width, about["planes"])
    image = ImageOps.exif_transpose(image) or image
    has_transparent_colour = "transparency" in image.info and image.mode in ("L", "RGB")
    if has_transparent_colour or image.mode not in AS_THEY_ARE:
        mode = "L" if image.mode in ("1", "L") else "RGB"
        image = image.convert(mode + "A" if image.has_transparency_data else mode)
    pixels = np.asarray(image)
    return pixels.astype(pixels.dtype.newbyteorder("="))


def read_mask(path: Path) -> np.ndarray:
    """True where the picture is light and not transparent."""
    pixels = np.atleast_3d(read_picture(path).pixels).astype(np.float32)
    channels = pixels.shape[2]
    brightness = pixels[..., :3].max(axis=2) if channels >= 3 else pixels[..., 0]
    light = brightness * pixels[..., -1] if channels in WITH_ALPHA else brightness
    return light > light.max() / 2


def encoded(picture: Picture, path: Path) -> bytes:
    """The file for `path`; refused if its format would lose depth or transparency."""
    pixels, kind, file = picture.pixels, Image.registered_extensions().get(path.suffix.lower()), io.BytesIO()
    channels = np.atleast_3d(pixels).shape[2]
    if kind not in Image.SAVE:
        raise ValueError(f"{path}: pictures are written as .png, .tif, .jpg, .bmp or .webp.")
    holds_depth = pixels.dtype == np.uint8 or kind == "TIFF" or (pixels.dtype == np.uint16 and kind == "PNG")
    holds_alpha = channels not in WITH_ALPHA or kind in ("PNG", "TIFF", "WEBP")
    if not (holds_depth and holds_alpha):
        raise ValueError(
            f"{path} cannot hold this picture's bit depth or transparency. Write a .tif, "
            "or a .png up to 16 bits."
        )
    if _suits_pillow(pixels.dtype, channels):
        Image.fromarray(pixels).save(file, kind, icc_profile=picture.profile, **SAVING.get(kind, {}))
    elif kind == "PNG":
        writer = png.Writer(*pixels.shape[1::-1], greyscale=channels < 3, alpha=channels != 3, bitdepth=16)
        writer.write(file, pixels.reshape(len(pixels), -1))
    else:
        colours = "rgb" if channels >= 3 else "minisblack"
        alpha = ["unassalpha"] if channels in WITH_ALPHA else []
        tifffile.imwrite(file, pixels, photometric=colours, extrasamples=alpha)
    return file.getvalue()


def write_encoded(content: bytes, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
