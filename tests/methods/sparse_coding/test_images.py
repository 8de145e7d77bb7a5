import numpy as np
import pytest
from PIL import Image
from samples import close, reference
from sklearn.datasets import load_sample_image

from lowdim import images
from lowdim.methods.sparse.restoration import denoised


def psnr(image, clean):
    return 20 * np.log10(255 / np.sqrt(((image - clean.astype(float)) ** 2).mean()))


def with_noise(clean, sigma):
    return clean + sigma * np.random.default_rng(0).normal(size=clean.shape)


@pytest.fixture(scope="module")
def flower():
    return load_sample_image("flower.jpg")[150:230, 250:330]


@pytest.mark.parametrize(("sigma", "published", "margin"), [(25, 32.30, 0.1), (50, 27.93, 0.2)])
def test_the_house_reaches_the_published_figure(sigma, published, margin):
    clean = np.asarray(Image.open(reference("images/house.png")))
    assert psnr(images.denoise(with_noise(clean, sigma), sigma), clean) >= published - margin


def test_colour_noise_is_estimated_and_removed_better_than_by_channel(flower):
    noisy = with_noise(flower, 20)
    found, apart = denoised(noisy), np.dstack([images.denoise(noisy[..., c], 20) for c in range(3)])
    assert found.sigma == pytest.approx(20, rel=0.08) and psnr(found.image, flower) > psnr(apart, flower)


def test_the_value_range_does_not_matter(flower):
    noisy = with_noise(flower[:36, :36, 0], 20)
    close((images.denoise(noisy * 1e-6 + 5) - 5) * 1e6, images.denoise(noisy), 1e-3)


def test_type_and_alpha_are_kept(flower):
    given = np.dstack([with_noise(flower[:30, :30], 10).clip(0, 255), np.arange(900).reshape(30, 30)]).astype(
        np.uint16
    )
    found = images.denoise(given, 10)
    assert found.dtype == np.uint16 and (found[..., 3] == given[..., 3]).all() and (found != given).any()


def test_a_flat_or_tiny_picture_comes_back():
    assert (images.denoise(np.full((3, 40), 7, np.uint8)) == 7).all()


@pytest.mark.parametrize("colour", [False, True])
def test_inpainting_beats_the_nearest_pixel_and_keeps_the_rest(flower, colour):
    from scipy.ndimage import distance_transform_edt

    clean = flower if colour else flower[..., 1]
    missing = np.random.default_rng(0).random((80, 80)) < 0.5
    spoilt = clean.copy()
    spoilt[missing] = 0
    found = images.inpaint(spoilt, missing)
    nearest = clean[tuple(distance_transform_edt(missing, return_indices=True)[1])]
    assert (found[~missing] == clean[~missing]).all() and psnr(found, clean) > psnr(nearest, clean) + 2


def test_a_hole_wider_than_a_patch_is_closed():
    stripes = np.tile(np.sin(np.arange(64) * np.pi / 4), (64, 1))
    missing = np.zeros((64, 64), bool)
    missing[20:40, 20:40] = True
    assert np.abs(images.inpaint(stripes * ~missing, missing) - stripes)[missing].mean() < 0.25


def test_grey_saved_as_colour_is_denoised_as_grey(flower):
    noisy = with_noise(flower[:40, :40, 1], 20)
    close(images.denoise(np.dstack([noisy] * 3)), np.dstack([images.denoise(noisy)] * 3))


def test_a_hot_pixel_does_not_spoil_the_rest(flower):
    noisy = with_noise(clean := flower[..., 1], 20)
    hot = noisy.copy()
    hot[0, 0] = 60_000
    plain, found = (psnr(images.denoise(given, 20)[9:], clean[9:]) for given in (noisy, hot))
    assert found > plain - 0.3


def test_a_flat_border_does_not_lower_the_noise_estimate(flower):
    noisy = with_noise(flower[..., 1], 20)
    assert denoised(np.pad(noisy, 30)).sigma == pytest.approx(denoised(noisy).sigma, rel=0.1)
