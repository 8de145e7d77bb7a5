"""Pictures in, upright, with their bit depth, transparency, colour profile and resolution.

Pillow reads them, except for the types that it would change, such as 16 bits in several channels:
pypng and tifffile take those. Colours other than grey and RGB are refused.
"""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import png
import tifffile
from PIL import ExifTags, Image, TiffImagePlugin
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT

MAX_PIXELS = 80_000_000
WITH_ALPHA = (2, 4)  # numbers of channels
AS_THEY_ARE = ("L", "LA", "RGB", "RGBA", "I;16", "I;16B", "I;16L", "I", "F")
CONVERTED = ("1", "P", "PA", "YCbCr")  # to grey or RGB, which shows the same
PNG_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")  # what a PNG may have in place of a profile
TIFF_COLOURS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}  # and channels
TIFF_COLOURS_TO_8_BITS = TIFF_COLOURS | {PHOTOMETRIC.PALETTE: 1, PHOTOMETRIC.YCBCR: 3}
UNITS_IN_AN_INCH: dict[int, float] = {
    RESUNIT.INCH: 1,
    RESUNIT.CENTIMETER: 2.54,
    RESUNIT.MILLIMETER: 25.4,
    RESUNIT.MICROMETER: 25_400,
}


@dataclass(frozen=True)
class Picture:
    """Larger values are lighter, even if the file has `white_is_zero`."""

    pixels: np.ndarray
    profile: bytes | None = None
    resolution: tuple[float, float] | None = None  # pixels to a unit, across and down
    per_inch: bool = True  # otherwise the unit is unknown, or is in `imagej_description`
    imagej_description: str | None = None
    white_is_zero: bool = False
    png_colours: dict[bytes, bytes] = field(default_factory=dict)

    def corner(self) -> "Picture":
        return replace(self, pixels=self.pixels[:16, :16])


class _Refusal(Exception):
    """What follows the file's name in the message."""


def read_picture(path: Path) -> Picture:
    with path.open("rb") as file:
        is_tiff = file.read(4) in TiffImagePlugin.PREFIXES
        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                return _read_tiff(file) if is_tiff else _read_other(file)
        except _Refusal as error:
            raise ValueError(f"{path} {error}") from None
        except Image.DecompressionBombError as error:
            raise ValueError(
                f"{path} has more pixels than the limit of {MAX_PIXELS:,}. Cut it into tiles."
            ) from error
        except (OSError, SyntaxError, ValueError, IndexError, png.Error, tifffile.TiffFileError) as error:
            raise ValueError(f"{path} is not a picture, or is damaged.") from error


def _check_size(width: int, height: int, frames: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if frames > 1:
        raise _Refusal("holds several frames. Save the one to restore by itself.")


def _other_colours(name: str) -> _Refusal:
    return _Refusal(f"has {name} colours, which would not be kept. Convert it to RGB or grey.")


def _read_other(file: Any) -> Picture:
    with Image.open(file) as image:
        _check_size(*image.size, 1 if image.format == "MPO" else getattr(image, "n_frames", 1))
        multichannel, tiles = len(image.getbands()) > 1, getattr(image, "tile", ())
        if multichannel and any(tile.codec_name.startswith("ppm") and tile.args[-1] > 255 for tile in tiles):
            raise _Refusal("has 16 bits in colour, which is read only from PNG and TIFF. Convert it.")
        is_png = image.format == "PNG"
        is_deep = any(";16" in str(tile.args) for tile in tiles)
        if is_png and is_deep and (multichannel or "transparency" in image.info):
            pixels = _deep_png_pixels(file)
        else:
            pixels = _pillow_pixels(image)
        orientation, about = image.getexif().get(ExifTags.Base.Orientation, 1), image.info
        chunks = _png_reader(file).chunks() if is_png else ()
        picture = Picture(
            pixels,
            about.get("icc_profile"),
            _resolution(*about.get("dpi", about.get("aspect", (0, 0)))),
            per_inch="dpi" in about,
            png_colours={kind: content for kind, content in chunks if kind in PNG_COLOUR_CHUNKS},
        )
    return replace(_turned_resolution(picture, orientation), pixels=_upright(pixels, orientation))


def _png_reader(file: Any) -> png.Reader:
    file.seek(0)
    return png.Reader(bytes=file.read())


def _deep_png_pixels(file: Any) -> np.ndarray:
    """The values as stored. They span 16 bits even where an sBIT chunk says that fewer matter."""
    width, height, rows, about = _png_reader(file).read()
    pixels = np.vstack(list(rows)).astype(np.uint16).reshape(height, width, about["planes"])
    if "transparent" not in about:
        return pixels
    opaque = (pixels != about["transparent"]).any(axis=2)
    return np.dstack([pixels, opaque * np.uint16(65_535)])


def _pillow_pixels(image: Image.Image) -> np.ndarray:
    if image.mode not in AS_THEY_ARE + CONVERTED:
        raise _other_colours(image.mode)
    has_transparent_colour = "transparency" in image.info and image.mode in ("L", "RGB")
    if has_transparent_colour or image.mode in CONVERTED:
        mode = "L" if image.mode in ("1", "L") else "RGB"
        image = image.convert(mode + "A" if image.has_transparency_data else mode)
    pixels = np.asarray(image)
    return pixels.astype(pixels.dtype.newbyteorder("="))


def _read_tiff(file: Any) -> Picture:
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        _check_size(page.imagewidth, page.imagelength, len(tiff.pages) * page.imagedepth)
        _check_tiff_channels(page)
        orientation = page.tags.valueof("Orientation", 1)
        white_is_zero = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
        if _pillow_keeps(page, white_is_zero):
            with Image.open(file) as image:
                pixels = _pillow_pixels(image)  # upright, and with white as the largest value
        else:
            pixels = _upright(_tifffile_pixels(page), orientation)
            pixels = negative(pixels) if white_is_zero else pixels
        units = UNITS_IN_AN_INCH.get(page.resolutionunit)
        across, down = page.resolution if "XResolution" in page.tags else (0, 0)
        picture = Picture(
            pixels,
            page.tags.valueof("InterColorProfile"),
            _resolution(across * (units or 1), down * (units or 1)),
            per_inch=units is not None,
            imagej_description=page.imagej_description,
            white_is_zero=white_is_zero,
        )
    return _turned_resolution(picture, orientation)


def _check_tiff_channels(page: Any) -> None:
    if page.bitspersample not in (1, 2, 4, 8, 16, 32, 64) or page.dtype is None or page.dtype.kind == "c":
        raise _Refusal(
            f"has {page.bitspersample}-bit values of a kind that is not read. Save it with 16 bits."
        )
    is_deep = page.bitspersample > 8
    colours = (TIFF_COLOURS if is_deep else TIFF_COLOURS_TO_8_BITS).get(page.photometric)
    if colours is None:
        name = getattr(page.photometric, "name", "unknown").replace("SEPARATED", "CMYK")
        raise _other_colours(f"{page.bitspersample}-bit {name}")
    if page.samplesperpixel > colours + 1 or EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
        raise _Refusal("has channels besides colour and transparency. Save each as a picture of its own.")
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples and (is_deep or colours == 1):
        raise _Refusal("has premultiplied transparency. Save it with straight (unassociated) alpha.")


def _pillow_keeps(page: Any, white_is_zero: bool) -> bool:
    """Pillow knows more compressions, but fewer types, and heeds white-is-zero only in plain 8-bit grey."""
    one_channel = page.samplesperpixel == 1
    if page.dtype in (bool, np.uint8):
        return one_channel or not white_is_zero
    return one_channel and not white_is_zero and page.dtype in (np.uint16, np.float32)


def _tifffile_pixels(page: Any) -> np.ndarray:
    if (
        page.compression not in tifffile.TIFF.DECOMPRESSORS
        or page.predictor not in tifffile.TIFF.UNPREDICTORS
    ):
        name = getattr(page.compression, "name", "unknown")
        raise _Refusal(f"has {name} compression. Save it without, or run: pip install imagecodecs")
    return np.moveaxis(page.asarray(), page.axes.index("S"), 2) if "S" in page.axes else page.asarray()


def negative(pixels: np.ndarray) -> np.ndarray:
    """A grey picture with dark and light exchanged, and the same transparency. It is its own inverse."""
    result = pixels.copy()
    grey = np.atleast_3d(result)[..., 0]
    grey[:] = -grey if pixels.dtype.kind == "f" else ~grey
    return result


def _resolution(across: float, down: float) -> tuple[float, float] | None:
    return (float(across), float(down)) if across > 0 and down > 0 else None


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Orientations are numbered as in TIFF 6.0 and Exif."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _turned_resolution(picture: Picture, orientation: int) -> Picture:
    if picture.resolution is None or orientation not in (5, 6, 7, 8):
        return picture
    return replace(picture, resolution=picture.resolution[::-1])


def read_mask(path: Path) -> np.ndarray:
    """True where the picture is light and not transparent."""
    pixels = np.atleast_3d(read_picture(path).pixels).astype(np.float32)
    channels = pixels.shape[2]
    brightness = pixels[..., :3].max(axis=2) if channels >= 3 else pixels[..., 0]
    if brightness.max() <= 0:  # as the negative of a picture in floating point is
        brightness = brightness - brightness.min()
    light = brightness * pixels[..., -1] if channels in WITH_ALPHA else brightness
    return light > light.max() / 2
