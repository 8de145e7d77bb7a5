import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from lowdim.files.picture_writing import encoded
from lowdim.files.pictures import Picture, read_picture

RAMP = np.tile(np.linspace(0.2, 0.8, 36), (30, 1))


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_depth_and_transparency_are_kept(run, ending, dtype, channels):
    top, colours = np.iinfo(dtype).max, 3 if channels > 2 else 1
    clean = np.dstack([RAMP] * channels) * top
    noisy = (clean + 0.03 * top * np.random.default_rng(0).normal(size=clean.shape)).astype(dtype)
    Path(f"in.{ending}").write_bytes(encoded(Picture(noisy.squeeze()), Path(f"in.{ending}")))
    run("denoise", f"in.{ending}", "-o", f"out.{ending}", "--atoms", "atoms.png")
    found = np.atleast_3d(read_picture(Path(f"out.{ending}")).pixels)
    assert found.dtype == dtype and (found[..., colours:] == noisy[..., colours:]).all()
    assert (found - clean)[..., :colours].std() < 0.015 * top and Image.open("atoms.png").width > 100


def test_a_mask_is_filled(run):
    mask = np.random.default_rng(0).random(RAMP.shape) < 0.3
    Image.fromarray((RAMP * 255 * ~mask).astype(np.uint8)).save("in.png")
    Image.fromarray(mask).save("mask.png")
    run("denoise", "in.png", "--missing", "mask.png", "-o", "out.png")
    assert np.abs(np.asarray(Image.open("out.png")) - RAMP * 255).mean() < 2


def test_refusals_are_one_line(run):
    Path("words.png").write_text("not a picture")
    Image.new("RGBA", (20, 20)).save("clear.png")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + Path("clear.png").read_bytes()[24:29]
    content = Path("clear.png").read_bytes()
    Path("huge.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    for name, cause in (("words.png", "not a picture"), ("clear.png", "transparency"), ("huge.png", "limit")):
        (line,) = run("denoise", name, "-o", "out.jpg", status=1).err.splitlines()
        assert cause in line and not Path("out.jpg").exists()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint32, np.float32, np.float64])
def test_a_tiff_keeps_its_number_type(run, dtype):
    tifffile.imwrite("in.tif", (100 * RAMP + np.random.default_rng(0).normal(0, 3, RAMP.shape)).astype(dtype))
    run("denoise", "in.tif", "-o", "out.tif")
    found = tifffile.imread("out.tif")
    assert found.dtype == dtype and (found - 100 * RAMP).std() < 1.5


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_tiff_with_white_as_zero_keeps_its_values_and_their_meaning(run, dtype):
    noisy = 100 * RAMP + np.random.default_rng(0).normal(0, 3, RAMP.shape)
    tifffile.imwrite("in.tif", noisy.astype(dtype), photometric="miniswhite")
    run("denoise", "in.tif", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].photometric.name == "MINISWHITE"
        assert np.abs(file.asarray() - 100 * RAMP).mean() < 1.5


def test_the_mask_is_not_written_over(run):
    for name in ("in.png", "mask.png"):
        Image.fromarray(RAMP < 0.3).save(name)
    assert "input" in run("denoise", "in.png", "--missing", "mask.png", "-o", "mask.png", status=1).err
