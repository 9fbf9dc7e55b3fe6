import json

import numpy as np
import PIL.Image
import pytest
import roifile
import tifffile

import core
from tests.support.scans import save_series, slices_of


def exported(folder, image):
    """The one ROI and the one GeoJSON geometry of the image's bright object."""
    labels = image.by_channel[..., 0] > 100
    for name in ("a.zip", "a.geojson"):
        core.save_labels(folder / name, labels, like=image)
    (roi,) = roifile.roiread(folder / "a.zip")
    (feature,) = json.loads((folder / "a.geojson").read_text())["features"]
    return roi, feature["geometry"]


@pytest.mark.parametrize("numbers", [[1, 2, 3, 4], [4, 3, 2, 1], [30, 10, 40, 20]])
def test_slices_of_a_series_are_counted_by_image_number(tmp_path, numbers):
    volume = np.zeros((4, 8, 8), np.uint16)
    volume[0, 2:5, 2:5] = 200
    slices = slices_of(volume)
    for data, number in zip(slices, numbers, strict=True):
        data.InstanceNumber = number
    image = core.open_image(save_series(slices, tmp_path / "ct"), spacing=(1, 1, 1))
    roi, geometry = exported(tmp_path, image)
    assert roi.position - 1 == geometry["plane"]["z"] == sorted(numbers).index(numbers[0])


@pytest.mark.parametrize(
    ("axes", "time", "places", "plane"),
    [
        ("TZYX", 2, (0, 3, 3), (2, 2)),
        ("TCYX", 2, (0, 1, 3), (0, 2)),
        ("TCYX", None, (0, 1, 3), (0, 2)),
        ("ZCYX", None, (0, 3, 1), (2, 0)),
        ("TYX", 2, (3, 0, 0), (0, 2)),
        ("TYX", None, (3, 0, 0), (0, 2)),
    ],
)
def test_outlines_keep_their_slice_and_time(tmp_path, axes, time, places, plane):
    stack = np.zeros((5,) * len(axes), np.uint8)
    stack[tuple(slice(None) if axis == "C" else 2 for axis in axes)] = 200
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": axes})
    roi, geometry = exported(tmp_path, core.open_image(tmp_path / "a.tif", time=time))
    assert (roi.position, roi.z_position, roi.t_position) == places
    assert (geometry["plane"]["z"], geometry["plane"]["t"]) == plane


@pytest.mark.parametrize("orientation", [3, 5, 6])
def test_outlines_of_a_turned_picture_lie_on_its_stored_pixels(tmp_path, orientation):
    stored, exif = np.zeros((20, 30), np.uint8), PIL.Image.Exif()
    stored[2:6, 3:12], exif[0x112] = 200, orientation
    PIL.Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    roi, geometry = exported(tmp_path, core.open_image(tmp_path / "a.png"))
    for points in (roi.coordinates(), np.array(geometry["coordinates"][0])):
        assert [*points.min(axis=0), *points.max(axis=0)] == [3, 2, 12, 6]
