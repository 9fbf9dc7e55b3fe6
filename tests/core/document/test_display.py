from itertools import permutations, product

import numpy as np
import pytest

from core import Image
from core.document.display import automatic_display, carried_display, picture_of
from core.imaging.boxes import Plane
from core.imaging.image_parts import Tones
from core.imaging.orientation import view_orientations


def test_levels_map_to_black_and_white_and_nan_to_black():
    image = Image(np.array([[-200, -160, 40, 240, np.nan]]))
    display = automatic_display(image).with_levels([0], (-160, 240))
    assert picture_of(image.by_channel, image, display).tolist() == [[0, 0, 127, 255, 0]]
    inverted = Image(image.pixels, tones=Tones(inverted=True))
    assert picture_of(image.by_channel, inverted, display)[0, :4].tolist() == [255, 255, 127, 0]


def test_a_chosen_window_carries_to_the_next_scan_but_not_to_a_photograph():
    ramp = np.arange(-1000, 1000).reshape(40, 50)
    scan, other = (Image(ramp * scale, tones=Tones("HU")) for scale in (1, 2))
    chosen = automatic_display(scan).with_levels([0], (0, 80))
    assert carried_display(scan, chosen, other).levels == ((0, 80),)
    assert not carried_display(scan, chosen, Image(ramp.astype(np.uint8))).by_hand


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_views_are_radiological_whatever_the_axis_order(order):
    left, back, head = np.eye(3)
    expected = {
        "Axial": (left, back, "RLAP"),
        "Coronal": (left, -head, "RLSI"),
        "Sagittal": (back, -head, "APSI"),
    }
    for signs in product((1, -1), repeat=3):
        direction = np.eye(3)[list(order)] * np.array(signs)[:, None]
        image = Image(np.zeros((2, 3, 4)), (1, 1, 1), direction=tuple(map(tuple, direction)))
        assert {orientation.title for orientation in view_orientations(image)} == set(expected)
        for orientation in view_orientations(image):
            row, column = Plane(orientation.axis).project(direction)
            across, down = (row, column) if orientation.transposed else (column, row)
            rightwards, downwards, letters = expected[orientation.title]
            assert np.array_equal(across * orientation.across, rightwards)
            assert np.array_equal(down * orientation.down, downwards)
            assert orientation.letters == letters
