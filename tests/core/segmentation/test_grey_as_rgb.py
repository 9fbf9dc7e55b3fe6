"""What was set up on colour pictures also takes the grey ones among them."""

import numpy as np
import PIL.Image

import core
from core.segmentation.finder import Finder
from core.segmentation.segmenter.dataset import _checked
from core.segmentation.segmenter.preprocessing import Preprocessing


def test_a_grey_picture_stands_among_colour_ones(tmp_path):
    mask = np.pad(np.ones((14, 14), np.uint8), 20)
    noise = np.random.default_rng(0).integers(0, 20, mask.shape, np.uint8)
    PIL.Image.fromarray(mask * 150 + noise).convert("RGB").save(tmp_path / "a.png")
    grey = core.open_image(tmp_path / "a.png")
    colour = core.Image(grey.by_channel + np.uint8([0, 9, 30]), channels=True, rgb=True)
    np.testing.assert_array_equal(grey.with_channels((1,)).pixels, grey.pixels)
    assert Finder.train(colour, mask).find(grey)[27, 27] == 1
    cases = [case[:2] for case in _checked([(grey, mask), (colour, mask)], lambda share: None, 2)]
    assert Preprocessing.fit(cases, False).apply(grey).shape[-1] == 3


def test_a_folder_of_slices_of_which_some_are_rgb_is_grey(tmp_path):
    slices = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)
    for n, mode in enumerate(("L", "RGB", "P")):
        PIL.Image.fromarray(slices[n]).convert(mode).save(tmp_path / f"{n}.png")
    np.testing.assert_array_equal(core.open_image(tmp_path).pixels, slices)
