import numpy as np
import pandas as pd
import pytest
from scipy.special import ellipe
from skimage.measure import regionprops_table

from core import Image, InputError, measure
from core.imaging.image_parts import Tones
from core.measurement.columns import NUCLEAR, feature_columns, split_title
from core.measurement.summaries import combine, summarise
from tests.support.phantoms import ball, flower


def measured(mask, spacing=None):
    """The only object's row, without the units."""
    row = measure(Image(mask, spacing), mask).iloc[0]
    return row.rename(lambda title: split_title(title)[0])


def grid(reach, spacing):
    shifts = np.random.default_rng(1).random(len(spacing))
    axes = [np.arange(-reach, reach, s) + s * d for s, d in zip(spacing, shifts, strict=True)]
    return np.meshgrid(*axes, indexing="ij", sparse=True)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1), (1, 0.3)])
@pytest.mark.parametrize(("a", "b"), [(40, 40), (200, 200), (60, 35), (150, 35)])
@pytest.mark.parametrize("angle", [0, 0.5])
def test_discs_and_ellipses_are_within_one_percent(spacing, a, b, angle):
    y, x = grid(a + 3, spacing)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    row = measured((along / a) ** 2 + (across / b) ** 2 <= 1, spacing)
    expected = {
        "area": np.pi * a * b,
        "perimeter": 4 * a * ellipe(1 - (b / a) ** 2),
        "equivalent diameter": 2 * np.sqrt(a * b),
        **dict.fromkeys(["max diameter", "major axis"], 2 * a),
        **dict.fromkeys(["min diameter", "minor axis"], 2 * b),
        "centroid x": -x.min(),
        "centroid y": -y.min(),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1), (3, 0.7, 0.7), (0.6, 2.5, 1)])
@pytest.mark.parametrize("radius", [20, 41])
def test_balls_are_within_one_percent(spacing, radius):
    z, y, x = grid(radius + 4, spacing)
    row = measured(x**2 + y**2 + z**2 <= radius**2, spacing)
    diameters = ["equivalent diameter", "max diameter", "major axis", "minor axis"]
    expected = {
        "volume": 4 / 3 * np.pi * radius**3,
        "surface": 4 * np.pi * radius**2,
        "centroid z": -z.min(),
        **dict.fromkeys(diameters, 2 * radius),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.01)


def test_a_spheroid_between_thick_slices_has_the_right_surface():
    z, y, x = grid(44, (3, 0.7, 0.7))
    row = measured((x**2 + y**2) / 20**2 + z**2 / 40**2 <= 1, (3, 0.7, 0.7))
    e = np.sqrt(0.75)
    assert row["surface"] == pytest.approx(800 * np.pi * (1 + 2 * np.arcsin(e) / e), rel=0.01)


def test_a_hole_adds_to_the_perimeter():
    ring = ball((99, 99), (49, 49), 40) & ~ball((99, 99), (49, 49), 20)
    assert measured(ring)["perimeter"] == pytest.approx(2 * np.pi * 60, rel=0.01)


def test_nuclear_features_tell_shapes_apart():
    disc = ball((140, 140), (70, 70), 40)
    plain, lobed = measured(disc), measured(flower(140))
    assert plain["radius"] == pytest.approx(40, rel=0.01)
    assert plain["fractal dimension"] == pytest.approx(1, abs=0.02)
    for name in ("smoothness", "compactness", "concavity", "concave points"):
        assert plain[name] < 0.01 < 0.03 < lobed[name]
    assert lobed["fractal dimension"] > plain["fractal dimension"] + 0.03
    half = measured(disc & (np.arange(140) > 70))
    assert plain["symmetry"] < 0.01 < 0.1 < half["symmetry"]


def test_intensities_match_scikit_image_in_every_channel():
    rng = np.random.default_rng(0)
    labels, pixels = rng.integers(0, 4, (20, 30)), rng.normal(-500, 90, (20, 30, 2))
    image = Image(pixels, channels=True, channel_names=("T1", "T2"), tones=Tones("HU"))
    names = {"mean": "mean", "SD": "std", "min": "min", "median": "median", "max": "max"}
    table = measure(image, labels)
    peer = regionprops_table(labels, pixels, [f"intensity_{name}" for name in names.values()])
    for ours, theirs in names.items():
        for index, channel in enumerate(image.channel_names):
            expected = peer[f"intensity_{theirs}-{index}"]
            assert table[f"{ours} {channel} (HU)"].to_numpy() == pytest.approx(expected)
    assert table["texture (HU)"][0] == pytest.approx(pixels.mean(axis=2)[labels == 1].std())


def test_pixels_that_are_not_finite_are_left_out():
    table = measure(Image(np.array([[1, 3, np.nan, np.inf, np.nan]])), [[1, 1, 1, 1, 2]])
    assert table["mean intensity"].tolist() == pytest.approx([2, np.nan], nan_ok=True)
    assert table["area (px²)"].tolist() == [4, 1]


@pytest.mark.parametrize("shape", [(7, 9), (4, 5, 6)])
def test_any_scatter_of_pixels_has_finite_measurements(shape):
    for seed in range(40):
        labels = np.random.default_rng(seed).integers(0, 2 + seed, shape)
        table = measure(Image(labels, (9, 0.2, 1)[: len(shape)]), labels)
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)


def test_labels_of_any_size_and_type_are_kept():
    image = Image(np.zeros((1, 3)))
    assert measure(image, [[4_000_000_000, 7, 7]])["label"].tolist() == [7, 4_000_000_000]
    assert measure(image, [[0.0, 2.0, 2.0]])["label"].tolist() == [2]
    assert list(measure(image, [[0, 0, 0]])) == list(measure(image, [[0, 1, 0]]))


@pytest.mark.parametrize("labels", [[[1, 2]], [[1, -1, 0]], [[0.5, 1, 1]], [[np.nan, 1, 1]]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(InputError, match=r"[Ll]abels"):
        measure(Image(np.zeros((1, 3))), labels)


def test_a_time_series_has_areas_for_each_frame_and_no_volume():
    labels = np.zeros((4, 6, 6), int)
    labels[1, :2, :2] = labels[3, :3, :3] = 1
    table = measure(Image(labels, (1, 2, 2), frames=True), labels)
    assert table[["frame", "area (mm²)"]].to_numpy().tolist() == [[2, 16], [4, 36]]


def bars(spacing=None, unit=""):
    labels = np.diag([1, 2, 3, 4]).repeat([1, 2, 3, 6], axis=1)
    return measure(Image(labels, spacing, unit=unit), labels)


def test_the_summary_has_mean_standard_error_and_worst_of_ten_features():
    summary = summarise(combine({"b": bars(), "a": bars()[:2]}))
    assert summary.shape == (2, 4 + 3 * len(NUCLEAR))
    area = summary[["image", "objects", *(f"{s} area (px²)" for s in ("mean", "SE", "worst"))]]
    assert area.iloc[0].tolist() == pytest.approx(
        ["b", 4, 3, pd.Series([1, 2, 3, 6]).sem(), 11 / 3]
    )
    assert area.iloc[1].tolist() == pytest.approx(["a", 2, 1.5, 0.5, 1.5])


def test_joined_tables_share_one_unit_but_pixels_stay_pixels():
    table = combine({"a": bars((1, 1), "mm"), "b": bars((1000, 1000), "µm"), "c": bars()})
    assert table["area (mm²)"][:8].tolist() == pytest.approx([1, 2, 3, 6] * 2)
    assert table["area (px²)"].notna().tolist() == [False] * 8 + [True] * 4
    assert not {"image", "label", "class", "centroid x (mm)"} & set(feature_columns(table))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 0.7, 0.7)])
@pytest.mark.parametrize("slices", [1, 2, 6])
@pytest.mark.parametrize("pixels", [4, 20])
def test_a_cylinder_is_as_tall_as_its_slices(spacing, slices, pixels):
    disc = ball((50, 50), (25.2, 24.7), pixels)
    row = measured(np.stack([disc] * slices), spacing)
    radius, height = np.sqrt(disc.sum() / np.pi) * spacing[1], slices * spacing[0]
    assert row["surface"] == pytest.approx(2 * np.pi * radius * (radius + height), rel=0.03)
    assert row["max diameter"] == pytest.approx(np.hypot(2 * radius, height), rel=0.08)
