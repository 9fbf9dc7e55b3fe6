"""SEG and RTSTRUCT on another series than their own, and what contours in one plane mean."""

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

import core
from core.formats.images.reading import ChoiceNeeded
from tests.support.scans import decimals, dicom, item, save_series, structure_set

SIZE, CENTRE, RADIUS = 32, np.array([15.7, 16.2, 18.0]), 12
BALL, DISC = 4 / 3 * np.pi * RADIUS**3, np.pi * RADIUS**2
UPRIGHT, REVERSED = np.eye(3), np.diag([1, -1, -1])
# The bare ones lack what a file may leave out: the spacing, and in an RTSTRUCT its series.
KINDS = pytest.mark.parametrize("kind", ["seg", "bare seg", "rtstruct", "bare rtstruct"])


@pytest.fixture
def scan(tmp_path):
    return scanner(tmp_path)


@pytest.fixture(scope="module")
def shared_scan(tmp_path_factory):
    """Makes each series once, for all kinds of file."""
    make, made = scanner(tmp_path_factory.mktemp("series")), {}

    def find(*given, **named):
        if (key := repr((given, named))) not in made:
            made[key] = make(*given, **named)
        return made[key]

    return find


def scanner(folder):
    """Makes series of one frame of reference. A pixel is its squared distance from the centre."""

    def make(depths, axes=UPRIGHT, pixel=1, tilt=0):
        number, slices = len(list(folder.iterdir())), []
        rows, columns = np.indices((round(SIZE / max(pixel, 0.5)),) * 2)[..., None] * pixel
        for depth in depths:
            corner = CENTRE + axes @ (np.array([0, tilt * (depth - CENTRE[2]), depth]) - CENTRE)
            places = corner + columns * axes[:, 0] + rows * axes[:, 1]
            header = {
                "ImagePositionPatient": decimals(corner),
                "ImageOrientationPatient": decimals(axes.T[:2]),
                "PixelSpacing": [pixel, pixel],
                "SeriesInstanceUID": f"1.2.3.{number}",
                "StudyInstanceUID": "1.2.4",
                "FrameOfReferenceUID": "1.2.5",
            }
            slices.append(dicom(((places - CENTRE) ** 2).sum(-1).astype(np.int16), **header))
        return core.open_image(save_series(slices, folder / str(number)))

    return make


def ball(image, radius=RADIUS):
    return (image.pixels != image.padding) & (image.pixels < radius**2)


def on_slices(image, slices):
    mask = np.zeros(image.shape, bool)
    mask[slices, 8:20, 10:16] = True
    return mask


def saved(image, mask, kind):
    path = image.source.path.with_suffix(".dcm")
    core.save_labels(path, mask, image, dicom=kind.removeprefix("bare "))
    data = pydicom.dcmread(path)
    if kind == "bare seg":
        for measures in data.SharedFunctionalGroupsSequence[0].get("PixelMeasuresSequence", ()):
            del measures.SpacingBetweenSlices
    elif kind == "bare rtstruct":
        del data.ReferencedFrameOfReferenceSequence
        data.ROIContourSequence[0].pop("SourcePixelPlanesCharacteristicsSequence", None)
    data.save_as(path)
    return path


def opened(path, image):
    return core.open_labels(path, image, resample=True) > 0


def used(mask):
    return np.flatnonzero(mask.any(axis=(1, 2))).tolist()


def assert_is_the_ball(mask, image, gap):
    assert abs(mask.sum() * np.prod(image.spacing) - BALL) < DISC * gap
    assert (np.diff(used(mask)) == 1).all()
    assert mask[ball(image, RADIUS - gap / 2 - 1)].all()
    assert image.pixels[mask].max() < (RADIUS + gap / 2 + 1) ** 2


@KINDS
def test_a_ball_keeps_its_volume_and_has_no_empty_slice_at_any_ratio_of_gaps(shared_scan, kind):
    rng = np.random.default_rng(len(kind))
    whole = [(ratio, start) for ratio in (1, 2, 3, 6) for start in (0, 0.5)]
    for ratio, start in [*whole, *rng.uniform((1, 0), (6, 1), (4, 2))]:
        thin = shared_scan(np.arange(3.0, 34), (UPRIGHT, REVERSED)[rng.integers(2)])
        thick = shared_scan(np.arange(start, 37, ratio))
        for source, target in ((thin, thick), (thick, thin)):
            assert_is_the_ball(opened(saved(source, ball(source), kind), target), target, ratio)


@KINDS
@pytest.mark.parametrize(
    "other",
    [
        {"depths": [*range(2, 18), *range(18, 36, 3)]},
        {"depths": range(2, 36, 3), "tilt": 0.25},
        {"depths": range(2, 36, 3), "pixel": 0.7},
        {"depths": range(2, 36, 3), "axes": Rotation.from_euler("x", 90, True).as_matrix()},
        {"depths": range(2, 36, 3), "axes": Rotation.from_rotvec([0.5, 0.6, 0.2]).as_matrix()},
        {"depths": range(2, 36, 3), "axes": Rotation.from_euler("y", 2, True).as_matrix()},
    ],
    ids=["uneven", "tilted", "finer", "coronal", "oblique", "nearly parallel"],
)
def test_a_ball_goes_to_and_from_any_series(shared_scan, kind, other):
    plain, other = shared_scan(range(2, 36)), shared_scan(**other)
    for source, target in ((plain, other), (other, plain)):
        assert_is_the_ball(opened(saved(source, ball(source), kind), target), target, 3)


@KINDS
def test_a_gap_between_two_pieces_stays_open(scan, kind):
    thin, thick = scan(range(30)), scan(range(1, 30, 3))
    path = saved(thick, on_slices(thick, [0, 1, 2, 4, 8, 9]), kind)
    assert used(opened(path, thin)) == [*range(9), 12, 13, 14, *range(24, 30)]
    path = saved(thin, on_slices(thin, [*range(9), *range(12, 18)]), kind)
    assert used(opened(path, thick)) == [0, 1, 2, 4, 5]


@pytest.mark.parametrize("kind", ["seg", "bare seg", "rtstruct"])
def test_one_slice_is_as_thick_as_its_source_and_never_falls_between_slices(scan, kind):
    thin, thick = scan(range(20)), scan(range(2, 20, 5))
    assert used(opened(saved(thick, on_slices(thick, [1]), kind), thin)) == [5, 6, 7, 8, 9]
    assert used(opened(saved(thin, on_slices(thin, [9]), kind), thick)) == [1]


@pytest.mark.parametrize("kind", ["seg", "bare seg", "rtstruct"])
def test_every_third_slice_stays_so_on_its_own_series_and_on_a_copy(scan, kind, tmp_path):
    image = scan(range(12))
    mask = on_slices(image, slice(1, None, 3))
    core.save_labels(tmp_path / "copy.nii", mask, image)
    for like in (image, core.open_image(tmp_path / "copy.nii")):
        assert np.array_equal(core.open_labels(saved(image, mask, kind), like), mask)


@KINDS
def test_slices_a_few_microns_apart_stay_apart(scan, kind):
    image = scan(np.arange(8) * 0.02, pixel=0.02)
    mask = on_slices(image, [0, 1, 2, 5])
    mask[1, 10:] = False
    assert np.array_equal(core.open_labels(saved(image, mask, kind), image), mask)


def test_a_seg_of_other_slices_is_resampled_only_if_asked_and_then_as_itk_does(scan, tmp_path):
    source = scan(range(2, 36, 3), Rotation.from_rotvec([0.3, -0.2, 0.4]).as_matrix(), 0.8)
    target, path = scan(range(2, 36)), saved(source, ball(source), "seg")
    for name, image in (("source", source), ("target", target)):
        core.save_labels(tmp_path / f"{name}.nrrd", ball(image), image)
    theirs = sitk.Resample(
        *(sitk.ReadImage(tmp_path / f"{name}.nrrd") for name in ("source", "target")),
        interpolator=sitk.sitkNearestNeighbor,
    )
    assert np.count_nonzero(opened(path, target) != sitk.GetArrayFromImage(theirs)) < 10
    with pytest.raises(ChoiceNeeded, match="its slices are not the image's"):
        core.open_labels(saved(target, ball(target), "seg"), scan(range(2, 36, 2)))
    with pytest.raises(ChoiceNeeded, match="reaches beyond the image"):
        core.open_labels(saved(target, ball(target), "seg"), scan(range(2, 20)))


def test_a_seg_of_uneven_slices_states_each_ones_thickness_and_the_standards_code(scan):
    image = scan([0, 1, 2, 5, 8])
    seg = highdicom.seg.segread(saved(image, on_slices(image, slice(None)), "seg"))
    frames = seg.PerFrameFunctionalGroupsSequence
    assert sorted(f.PixelMeasuresSequence[0].SliceThickness for f in frames) == [1, 1, 2, 3, 3]
    sources = [pydicom.dcmread(file).SOPInstanceUID for file in image.source.files]
    assert seg.get_pixels_by_source_instance(sources).sum() == 5 * 72
    family = seg.get_segment_description(1).algorithm_identification.family
    assert (family.value, family.meaning) == ("123111", codes.DCM.DeformableModels.meaning)


def square(low, high, z=1, kind="CLOSED_PLANAR", slope=0):
    corners = np.array([(low, low), (low, high), (high, high), (high, low)]) - 0.5
    points = np.column_stack([corners, z + slope * corners[:, 0]])
    return item(ContourGeometricType=kind, ContourData=decimals(points))


@pytest.mark.parametrize(
    ("sides", "added", "cancelled"),
    [
        ([(2, 12), (2, 12)], 100, 0),  # twice the same
        ([(2, 12), (8, 18)], 184, 168),  # crossing
        ([(5, 15), (2, 22), (8, 10)], 304, 304),  # an island in a hole
        ([(2, 12), (2, 6)], 84, 84),  # a hole at the edge
        ([(2, 12), (2, 12), (4, 8), (4, 8)], 84, 0),  # a ring, twice
        ([(2, 12), (2.2, 11.8)], 0, 0),  # a wall that holds no pixel's centre
        ([(-9, 50), (-5, 20)], SIZE**2 - 400, SIZE**2 - 400),  # both beyond the image
    ],
)
def test_only_holes_and_xor_contours_cancel(scan, tmp_path, sides, added, cancelled):
    image = scan(range(3))
    for kind, area in (("CLOSED_PLANAR", added), ("CLOSEDPLANAR_XOR", cancelled)):
        contours = [square(0, 1, z=0, kind=kind), *(square(*pair, kind=kind) for pair in sides)]
        assert opened(structure_set(tmp_path / "rs.dcm", a=contours), image)[1].sum() == area


def test_a_structure_takes_its_gap_from_the_others_in_its_file(scan, tmp_path):
    planes = {"body": range(2, 20, 3), "sparse": (2, 8, 14), "single": (23,)}
    rois = {name: [square(2, 6, z) for z in some] for name, some in planes.items()}
    found = core.open_structures(structure_set(tmp_path / "rs.dcm", **rois), scan(range(30)))
    assert used(found["sparse"]) == [1, 2, 3, 7, 8, 9, 13, 14, 15]
    assert used(found["single"]) == [22, 23, 24]


def test_islands_stay_in_one_plane_when_it_is_very_slightly_tilted(scan, tmp_path):
    islands = [square(n, n + 4, z + 0.1, slope=0.01) for n in (0, 28) for z in (3, 6, 9)]
    mask = opened(structure_set(tmp_path / "rs.dcm", a=islands), scan(range(14)))
    assert mask.sum(axis=(1, 2)).tolist() == [0, 0, *[32] * 9, 0, 0, 0]


@KINDS
def test_specks_with_holes_and_islands_come_back_voxel_for_voxel(scan, kind):
    image = scan(range(5), Rotation.from_rotvec([0.5, 0.6, 0.2]).as_matrix())
    mask = np.random.default_rng(0).random(image.shape) < np.linspace(0.2, 0.8, 5)[:, None, None]
    assert np.array_equal(core.open_labels(saved(image, mask, kind), image), mask)


def test_each_structure_opens_or_is_left_out_by_itself(scan, tmp_path):
    path = structure_set(
        tmp_path / "rs.dcm",
        plain=[square(2, 6)],
        oblique=[square(10, 20, z, slope=0.5) for z in (0.2, 2.2, 4.2)],
        crossed=[square(10, 20), square(10, 20, slope=1)],
        foreign=[square(2, 6, z=3)],
    )
    data = pydicom.dcmread(path)
    for roi in data.StructureSetROISequence:
        roi.ReferencedFrameOfReferenceUID = "1.9" if roi.ROIName == "foreign" else "1.2.5"
    data.save_as(path)
    image = scan(range(20))
    with pytest.warns(UserWarning, match=r"crossed \(.*no parallel.*foreign \(.*another frame"):
        found = core.open_structures(path, image)
    assert {name: mask.sum() for name, mask in found.items()} == {"plain": 16, "oblique": 600}
    core.save_labels(tmp_path / "copy.nii", found["plain"], image)
    with pytest.raises(core.InputError, match="several frames of reference"):
        core.open_structures(path, core.open_image(tmp_path / "copy.nii"))
