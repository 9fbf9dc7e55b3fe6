import numpy as np
import pytest

import core
from core.segmentation.finder import Finder
from tests.support.plates import well


@pytest.mark.parametrize("are_positive", [True, False])
def test_examples_of_one_class_find_the_other_too(are_positive):
    pixels, labels, positive = well(0.5, 16, factor=10)
    pixels[..., 1][~np.isin(labels, list(positive))] //= 20
    chosen = [label for label in range(1, 17) if (label in positive) == are_positive][:3]
    image = core.Image(pixels[..., ::-1], channels=True)
    finder = Finder.from_json(Finder.train(image, labels * np.isin(labels, chosen)).to_json())
    assert (finder.channels, finder.find(image).max()) == ((1,), 16)
