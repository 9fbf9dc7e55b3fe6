import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import roifile
import tifffile

import core
from core.formats.labels import read_mask
from tests.support.scans import save_series, slices_of

FIXTURES = Path(__file__).parents[2] / "fixtures"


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


def speckles(shape):
    """Three labels with every kind of hole, island and corner contact."""
    return np.random.default_rng(0).choice(np.uint16([0, 3, 3, 3, 4, 300]), shape)


@pytest.mark.parametrize("ending", [".zip", ".geojson"])
@pytest.mark.parametrize("source", ["picture", "turned", "series", "moment", "film"])
def test_our_outlines_come_back_pixel_for_pixel(tmp_path, ending, source):
    path, stack = tmp_path / "a.tif", np.zeros((2, 3, 9, 14), np.uint8)
    if source in ("picture", "turned"):
        exif, path = PIL.Image.Exif(), tmp_path / "a.png"
        exif[0x112] = 6 if source == "turned" else 1
        PIL.Image.fromarray(stack[0, 0]).save(path, exif=exif)
    elif source == "series":
        path = save_series(slices_of(stack[0]), tmp_path / "ct")
    else:
        axes = "TZYX" if source == "moment" else "TCYX"
        tifffile.imwrite(path, stack, imagej=True, metadata={"axes": axes})
    image = core.open_image(path, time=1 if source == "moment" else None)
    labels, names = speckles(image.shape), {3: "left (2)", 4: "µ", 300: "µ"}
    colours = dict.fromkeys(names, "#102030")
    core.save_labels(tmp_path / f"b{ending}", labels, image, names=names, colours=colours)
    mask = read_mask(tmp_path / f"b{ending}", image)
    assert np.array_equal(mask.values, labels)
    assert (mask.names, mask.colours) == (names, colours)
    if source == "moment":
        with pytest.raises(core.InputError, match="another slice or time point"):
            core.open_labels(tmp_path / f"b{ending}", core.open_image(path, time=0))


def test_imagejs_shapes_are_filled_as_imagej_fills_them():
    """The fixtures are by ImageJ 1.53t: one ROI of each kind on a slice, and its Fill of them."""
    filled = core.open_image(FIXTURES / "imagej_rois_filled.tif")
    mask = read_mask(FIXTURES / "imagej_rois.zip", filled)
    assert mask.note == "Left out: line (no area), point (no area)."
    wrong = (mask.values != filled.pixels).sum(axis=(1, 2))
    differing = {mask.names[n]: count for n, count in enumerate(wrong.tolist(), 1) if count}
    assert differing.keys() <= {"freehand", "spline"}  # a centre within rounding of the edge
    assert wrong.max() <= 1


def test_qupaths_annotations_keep_their_names_classes_and_colours(tmp_path):
    def box(x, y, size):
        return [[x, y], [x + size, y], [x + size, y + size], [x, y + size], [x, y]]

    def feature(kind, points, **facts):
        geometry = {"type": kind, "coordinates": points}
        return {"type": "Feature", "id": "x", "geometry": geometry, "properties": facts}

    old_class = {"name": "Stroma", "colorRGB": -6895466}
    features = [
        feature("Polygon", [box(1, 2, 6), box(3, 4, 2)], name="gland", color=[1, 2, 3]),
        feature("MultiPolygon", [[box(7, 2, 2)], [box(18, 8, 5)]], classification=old_class),
        feature("Polygon", [box(10, 0, 1)], classification={"names": ["CD3", "CD8"]}),
        feature("Point", [3, 3], name="mitosis", measurements=[{"name": "a", "value": 1}]),
    ]
    (tmp_path / "a.json").write_text(json.dumps(features))
    mask = read_mask(tmp_path / "a.json", core.Image(np.zeros((10, 20))))
    assert np.bincount(mask.values.ravel())[1:].tolist() == [32, 8, 1]
    assert mask.values[2, :10].tolist() == [0, 1, 1, 1, 1, 1, 1, 2, 2, 0]
    assert (mask.names[1], mask.colours) == ("gland", {1: "#010203", 2: "#96c896"})
    assert mask.categories == {2: "Stroma", 3: "CD3: CD8"}
    assert "mitosis (no area)" in mask.note
