"""Pictures are made and inspected by other code than ours, and pass through unchanged."""

import struct
from pathlib import Path

import numpy as np
import png
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from lowdim.files.picture_writing import encoded
from lowdim.files.pictures import read_mask, read_picture

DEEP = np.random.default_rng(0).integers(0, 2**16, (6, 9, 3)).astype(np.uint16)
PLAIN = (DEEP >> 8).astype(np.uint8)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copied(source, target):
    Path(target).write_bytes(encoded(read_picture(Path(source)), Path(target)))
    return target


def write_deep_png(chunks):
    png.from_array(DEEP.reshape(6, -1), "RGB;16").save("in.png")
    header, *rest = png.Reader(bytes=Path("in.png").read_bytes()).chunks()
    with open("in.png", "wb") as file:
        png.write_chunks(file, [header, *chunks, *rest])


def exif_of(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def test_significant_bits_do_not_darken_and_a_transparent_colour_stays():
    write_deep_png([(b"sBIT", bytes([12] * 3)), (b"tRNS", DEEP[2, 3].astype(">u2").tobytes())])
    found = tifffile.imread(copied("in.png", "out.tif"))
    assert (found[..., :3] == DEEP).all() and np.argwhere(found[..., 3] < 65_535).tolist() == [[2, 3]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["png", "deep png", "tif", "grey tif", "deep tif", "deep grey tif"])
def test_pictures_come_out_upright(kind, orientation):
    shown = Image.fromarray(PLAIN)
    shown.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(shown))
    pixels = DEEP if "deep" in kind else PLAIN
    if "grey" in kind:
        pixels, upright = pixels[..., 0], upright[..., 0]
    if kind == "png":
        Image.fromarray(PLAIN).save("in.png", exif=exif_of(orientation), dpi=(100, 200))
    elif kind == "deep png":
        size = struct.pack(">IIB", 3937, 7874, 1)
        write_deep_png([(b"eXIf", exif_of(orientation).tobytes()[6:]), (b"pHYs", size)])
    else:
        tifffile.imwrite("in.tif", pixels, resolution=(100, 200), extratags=[(274, "H", 1, orientation)])
    with tifffile.TiffFile(copied(f"in.{kind[-3:]}", "out.tif")) as file:
        assert np.array_equal(file.asarray() >> (8 if "deep" in kind else 0), upright)
        assert file.pages[0].resolution == pytest.approx((100, 200) if orientation < 5 else (200, 100), 1e-4)


@pytest.mark.parametrize(
    ("pixels", "endings"),
    [(PLAIN, "png jpg tif png tif jpg png"), (DEEP, "png tif tif png png"), (DEEP[..., 0], "png tif")],
)
def test_profile_and_resolution_pass_through_every_format(pixels, endings):
    name = "in.tif"
    tifffile.imwrite(name, pixels, iccprofile=PROFILE, resolution=(100, 50), resolutionunit="centimeter")
    for ending in endings.split():
        name = copied(name, f"out.{ending}")
        with Image.open(name) as image:
            assert image.info["icc_profile"] == PROFILE
            assert list(map(float, image.info["dpi"])) == pytest.approx([254, 127], 1e-4)


def test_a_microscope_keeps_its_scale_or_is_told():
    tifffile.imwrite("in.tif", PLAIN[..., 0], imagej=True, resolution=(2.5, 2.5), metadata={"unit": "um"})
    with tifffile.TiffFile(copied("in.tif", "out.tif")) as file:
        assert file.imagej_metadata["unit"] == "um" and file.pages[0].resolution == (2.5, 2.5)
    with pytest.warns(UserWarning, match=r"out\.jpg does not keep this picture's resolution"):
        copied("in.tif", "out.jpg")


def test_a_format_without_room_for_the_colours_is_refused():
    write_deep_png([(b"gAMA", struct.pack(">I", 100_000))])
    with Image.open(copied("in.png", "out.png")) as image:
        assert image.info["gamma"] == 1
    with pytest.raises(ValueError, match=r"out\.tif.*gamma"):
        copied("in.png", "out.tif")
    Image.fromarray(PLAIN).save("in.png", icc_profile=PROFILE)
    with pytest.raises(ValueError, match=r"out\.bmp.*profile"):
        copied("in.png", "out.bmp")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_white_is_zero_stays_so(dtype, order):
    grey = PLAIN[..., 0].astype(dtype)
    tifffile.imwrite("in.tif", grey, photometric="miniswhite", byteorder=order)
    with tifffile.TiffFile(copied("in.tif", "out.tif")) as file:
        assert file.pages[0].photometric.name == "MINISWHITE" and (file.asarray() == grey).all()
    if grey.dtype.kind == "u":
        with Image.open(copied("in.tif", "out.png")) as image:
            assert (np.asarray(image) == np.iinfo(dtype).max - grey).all()


@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_a_mask_with_white_as_zero_marks_its_zeros(dtype):
    dark = PLAIN[..., 0] > 99
    tifffile.imwrite("in.tif", dark.astype(dtype), photometric="miniswhite")
    assert (read_mask(Path("in.tif")) == ~dark).all()


@pytest.mark.parametrize(
    ("mode", "name", "compression"),
    [("P", "in.png", None), ("P", "in.tif", None), ("YCbCr", "in.tif", None), ("RGB", "in.tif", "tiff_lzw")],
)
def test_palettes_and_ycbcr_show_the_same_colours(mode, name, compression):
    if mode == "YCbCr":
        pytest.importorskip("PIL", minversion="13")  # an older Pillow cannot read the file, which we refuse
    image = Image.fromarray(PLAIN).convert(mode)
    image.save(name, compression=compression)
    assert np.abs(read_picture(Path(name)).pixels - np.asarray(image.convert("RGB"), int)).max() <= 2


@pytest.mark.parametrize(
    ("channels", "options", "cause"),
    [
        (4, {"photometric": "separated"}, "CMYK"),
        (3, {"photometric": "cielab"}, "CIELAB"),
        (3, {"photometric": "minisblack", "planarconfig": "contig"}, "channels besides"),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"]}, "channels besides"),
        (2, {"photometric": "minisblack", "extrasamples": ["assocalpha"]}, "premultiplied"),
        (5, {"photometric": "minisblack"}, "several frames"),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_other_tiffs_are_refused_by_name(channels, options, cause, dtype):
    tifffile.imwrite("in.tif", np.zeros((6, 9, channels), dtype), **options)
    with pytest.raises(ValueError, match=rf"in\.tif .*{cause}"):
        read_picture(Path("in.tif"))


def test_a_cmyk_jpeg_is_refused_by_name():
    Image.new("CMYK", (9, 6)).save("in.jpg")
    with pytest.raises(ValueError, match=r"in\.jpg has CMYK"):
        read_picture(Path("in.jpg"))
