import numpy as np
import pytest

from core.document.document import Document
from core.imaging.boxes import Patch
from core.imaging.image import Image


@pytest.mark.parametrize("shape", [(21, 13), (19, 5, 7)])
def test_a_snapshot_keeps_its_labels_through_edits_and_undo(shape):
    random, document, taken = np.random.default_rng(0), Document(Image(np.zeros(shape))), []
    for turn in range(20):
        taken.append((document.snapshot(), document.labels.copy(), set(document.objects)))
        if turn % 3 == 2:
            document.undo()
            assert np.array_equal(document.labels, taken[-2][1])
            continue
        origin = tuple(int(random.integers(size - 1)) for size in shape)
        patch = Patch(origin, random.integers(0, 4, np.subtract(shape, origin)))
        document.edit("Paint", patch)
        assert np.array_equal(document.labels[patch.region], patch.values)
    for snapshot, labels, objects in taken:
        assert np.array_equal(snapshot.labels, labels)
        assert set(snapshot.objects) == objects
