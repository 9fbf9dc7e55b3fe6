import numpy as np
import pytest

from core import InputError
from core.document import pieces
from core.document.document import Document
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image
from core.imaging.pieces import keep_largest, split_pieces
from core.imaging.thresholds import Threshold, threshold

LABELS = np.array([[1, 0, 1, 1, 0, 4], [0, 0, 0, 0, 1, 0], [4, 4, 0, 0, 0, 0]], np.uint16)
LARGEST = np.array([[0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0], [4, 4, 0, 0, 0, 0]])
SPLIT = np.array([[5, 0, 1, 1, 0, 6], [0, 0, 0, 0, 1, 0], [4, 4, 0, 0, 0, 0]])


@pytest.mark.parametrize(
    ("function", "edit", "expected"),
    [(keep_largest, pieces.keep_largest, LARGEST), (split_pieces, pieces.split, SPLIT)],
)
def test_pieces_of_arrays_and_of_documents(function, edit, expected):
    np.testing.assert_array_equal(function(LABELS), expected)
    volume = np.stack([LABELS] * 2)
    for plane, second in ((Plane(), expected), (Plane(0, 0), LABELS)):
        document = Document(Image(volume))
        document.edit("Draw", Patch((0, 0, 0), volume))
        document.commit(edit(document, [1, 4], plane))
        np.testing.assert_array_equal(document.labels, [expected, second])
        assert sorted(document.objects) == np.unique(expected)[1:].tolist()


def test_a_threshold_includes_its_ends_and_no_missing_pixel():
    image = Image([[-5, 0, 1, np.nan, np.inf, 7]], padding=-5)
    assert threshold(image, 0, 1).tolist() == [[0, 1, 1, 0, 0, 0]]
    assert threshold(image).tolist() == [[0, 1, 1, 0, 0, 1]]
    assert threshold(Image(LABELS), -3.5, 1.5).sum() == 15
    assert Threshold(0).select(image, at=np.array([0, 2.2])).region[1] == slice(1, 3)
    with pytest.raises(InputError, match="low number to a high"):
        threshold(image, 3, 2)
