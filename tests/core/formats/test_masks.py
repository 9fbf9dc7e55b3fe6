"""Masks as people draw and save them."""

import nibabel
import nrrd
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import SimpleITK as sitk
import tifffile
from scipy.ndimage import gaussian_filter

import core
from core.formats.labels import read_mask
from core.samples import sample_path

pytestmark = pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")
Y, X = np.indices((70, 90))
TRUTH = (np.hypot(Y - 20, X - 22) < 13) + np.uint8(2) * (np.hypot(Y - 45, X - 60) < 17)


def assert_same_objects(found, truth=TRUTH, slack=0):
    assert len(np.unique(found)) == len(np.unique(truth))
    numbers = np.array([np.bincount(found[truth == n]).argmax() for n in np.unique(truth)])
    assert numbers[0] == 0
    assert len(set(numbers)) == len(numbers)
    assert np.mean(numbers[truth] != found) <= slack


@pytest.mark.parametrize("ending", [".png", ".tif"])
@pytest.mark.parametrize(
    "colours",
    [
        [(255, 255, 255), (0, 0, 0), (200, 0, 0)],
        [(68, 1, 84), (30, 150, 140), (250, 230, 40)],
        [(9, 9, 9, 0), (0, 0, 0, 255), (255, 255, 255, 255)],
        [(0, 0, 0, 0), (255, 0, 0, 128), (0, 255, 0, 128)],
        [255, 0, 100],
        [128, 10, 250],
    ],
)
def test_any_plain_or_clear_background(tmp_path, colours, ending):
    picture = PIL.Image.fromarray(np.array(colours, np.uint8)[TRUTH])
    picture.save(tmp_path / f"m{ending}")
    assert_same_objects(core.open_labels(tmp_path / f"m{ending}"))
    if picture.mode == "RGB":
        picture.quantize(3).save(tmp_path / f"m{ending}")
        assert_same_objects(core.open_labels(tmp_path / f"m{ending}"))


@pytest.mark.parametrize("colours", [[0, 255, 128], [(255, 255, 255), (255, 0, 0), (0, 0, 255)]])
def test_soft_edges(tmp_path, colours):
    sharp = np.array(colours, np.uint8)[TRUTH]
    PIL.Image.fromarray(gaussian_filter(sharp, 0.8, axes=(0, 1))).save(tmp_path / "m.png")
    PIL.Image.fromarray(sharp).save(tmp_path / "m.jpg", quality=80)
    PIL.Image.open(tmp_path / "m.jpg").save(tmp_path / "once.png")
    for name in ("m.png", "m.jpg", "once.png"):
        assert_same_objects(core.open_labels(tmp_path / name), slack=0.015)


def test_many_numbers_are_not_soft_edges(tmp_path):
    specks = np.where((Y % 5 == 0) & (X % 6 == 0), 1 + Y // 5 * 15 + X // 6, 0)
    tiles = Y // 5 * 15 + X // 6
    for labels in (specks, tiles, np.where(TRUTH == 1, 250, specks)):
        PIL.Image.fromarray(labels.astype(np.uint8)).save(tmp_path / "m.png")
        np.testing.assert_array_equal(core.open_labels(tmp_path / "m.png"), labels)
    core.save_labels(tmp_path / "m.png", TRUTH + 1)
    np.testing.assert_array_equal(core.open_labels(tmp_path / "m.png"), TRUTH + 1)


@pytest.mark.parametrize(
    "values", [[-1, 0, 1], [-1024, 1, 2], [0, 2**20, 2**30], [1e-4, 0.999, 2.001], [np.nan, 1, 2]]
)
def test_odd_numbers(tmp_path, values):
    tifffile.imwrite(tmp_path / "m.tif", np.array(values)[TRUTH])
    assert_same_objects(core.open_labels(tmp_path / "m.tif"))


@pytest.mark.parametrize("depth", [3, 4])
def test_a_few_slices_are_not_colours(tmp_path, depth):
    labels = np.stack([np.roll(TRUTH, 3 * n, axis=1) for n in range(depth)])
    tifffile.imwrite(tmp_path / "m.tif", labels)
    np.testing.assert_array_equal(core.open_labels(tmp_path / "m.tif", core.Image(labels)), labels)


def test_layers(tmp_path):
    labels = np.stack([TRUTH] * 5)
    one_hot = np.stack([labels == n for n in range(3)]).astype(np.uint8)
    for layers in (one_hot, one_hot[1:]):
        nibabel.save(nibabel.Nifti1Image(layers.T, np.eye(4)), tmp_path / "m.nii")
        np.testing.assert_array_equal(core.open_labels(tmp_path / "m.nii"), labels)
    header = {"kinds": ["list", *["domain"] * 3], "Segment1_Color": "1 0 0.5"}
    for n, name in enumerate(["both", "left"]):
        header |= {f"Segment{n}_{key}": text for key, text in (("Name", name), ("Layer", str(n)))}
    nrrd.write(str(tmp_path / "m.seg.nrrd"), np.stack([labels.T > 0, one_hot[1].T]), header)
    with pytest.raises(core.InputError, match="left with both"):
        core.open_labels(tmp_path / "m.seg.nrrd")
    mask = read_mask(tmp_path / "m.seg.nrrd", structures="all")
    np.testing.assert_array_equal(mask.values, np.array([0, 2, 1])[labels])
    assert (mask.names, mask.colours) == ({1: "both", 2: "left"}, {2: "#ff0080"})


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_of_a_turned_photograph_fit_in_any_program(tmp_path, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(TRUTH).save(tmp_path / "a.png", exif=exif)
    image = core.open_image(tmp_path / "a.png").with_spacing((1, 2))
    for name in ("m.png", "m.tif", "m.nii", "m.nrrd"):
        core.save_labels(tmp_path / name, image.pixels, image)
        np.testing.assert_array_equal(core.open_labels(tmp_path / name, image), image.pixels)
        np.testing.assert_array_equal(
            sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / name)), TRUTH
        )
    honoured = PIL.ImageOps.exif_transpose(PIL.Image.open(tmp_path / "m.png"))
    np.testing.assert_array_equal(honoured, image.pixels)
    for grid, labels in (("stored", TRUTH), ("upright", image.pixels)):
        PIL.Image.fromarray(labels).save(tmp_path / "bare.png")
        if orientation < 5:
            with pytest.raises(core.InputError, match="stored or upright"):
                core.open_labels(tmp_path / "bare.png", image)
        told = grid if orientation < 5 else None
        found = core.open_labels(tmp_path / "bare.png", image, orientation=told)
        np.testing.assert_array_equal(found, image.pixels)


@pytest.mark.parametrize(
    ("colours", "is_plain"),
    [
        ([255, 0, 100], True),
        ([200, 10, 90], True),
        ([(255, 255, 255), (0, 0, 0), (200, 0, 0)], True),
        ([255, 100, 0], False),
        ([(255, 255, 255), (200, 0, 0), (0, 0, 0)], True),
        ([(0, 0, 200), (200, 0, 0), (0, 0, 0)], False),
    ],
)
def test_a_ground_that_an_object_reaches_the_edge_of(tmp_path, colours, is_plain):
    truth, path = np.where(X > 75, 2, TRUTH), tmp_path / "m.png"
    PIL.Image.fromarray(np.array(colours, np.uint8)[truth]).save(path)
    assert ("69% of its border" not in read_mask(path).caution) == is_plain
    assert_same_objects(core.open_labels(path, invert=not is_plain), truth)
    PIL.Image.open(path).quantize(3).save(path)
    assert_same_objects(core.open_labels(path, invert=bool(read_mask(path).doubt)), truth)


def test_a_large_white_object_stays_one(tmp_path):
    large = np.hypot(Y - 35, X - 45) < 52
    PIL.Image.fromarray(large).save(tmp_path / "m.png")
    with pytest.warns(UserWarning, match="inverted"):
        np.testing.assert_array_equal(core.open_labels(tmp_path / "m.png") > 0, large)


def test_a_grey_photograph_is_not_taken_for_labels():
    with pytest.raises(core.InputError, match="an image and not labels"):
        core.open_labels(sample_path("coins.png"))
