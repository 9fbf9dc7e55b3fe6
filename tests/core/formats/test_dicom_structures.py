import shutil

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from skimage.measure import points_in_poly

import core
from core.formats.images.reading import ChoiceNeeded
from core.formats.labels import read_mask
from tests.support import scans
from tests.support.scans import dicom, item, save, save_series, slices_of, square, structure_set

SHAPE = (6, 21, 27)  # so that one-bit frames start within a byte
NAMES, COLOURS = {2: "Leber ü", 7: "肝 lesion"}, {2: "#c81e28", 7: "#1478ff"}
IDENTITY = {"StudyInstanceUID": "1.2.4", "FrameOfReferenceUID": "1.2.5", "PatientSex": "U"}
KINDS = pytest.mark.parametrize("kind", ["seg", "rtstruct"])
VOLUME = np.random.default_rng(0).integers(0, 900, SHAPE).astype(np.int16)


def phantom():
    """Label 2 has holes, an island in one, and a second piece past an empty slice."""
    labels = np.zeros(SHAPE, np.uint16)
    labels[:3, 2:17, :15] = labels[4:, 15:, 20:] = 2
    labels[1, 4:11, 3:10] = labels[1, 5, 12] = labels[1, 14, 4:6] = 0
    labels[1, 7, 6] = 2
    labels[2, 6:9, 6:9] = labels[2, 3, 20] = labels[2, 4, 21] = 7
    return labels


@pytest.fixture
def image(tmp_path):
    return core.open_image(save_series(slices_of(VOLUME, **IDENTITY), tmp_path / "ct"))


def exported(image, kind, labels=None, **keywords):
    path = image.source.path.parent / f"{kind}.dcm"
    core.save_labels(path, phantom() if labels is None else labels, image, dicom=kind, **keywords)
    return path


def voxels_at(points):
    """The (z, y, x) of patient coordinates, from the phantom's own geometry."""
    return ((np.reshape(points, (-1, 3)) - scans.ORIGIN) @ scans.OBLIQUE)[:, ::-1] / scans.SPACING


@KINDS
def test_an_oblique_series_labels_come_back_whole(image, kind):
    mask = read_mask(exported(image, kind, names=NAMES, colours=COLOURS), image)
    assert np.array_equal(mask.values, phantom())
    assert (mask.names, mask.colours, mask.note) == (NAMES, COLOURS, "")


def test_another_reader_finds_the_segments_on_their_source_slices(image):
    seg = highdicom.seg.segread(exported(image, "seg"))
    headers = [pydicom.dcmread(file) for file in image.source.files]
    headers.sort(key=lambda header: voxels_at(header.ImagePositionPatient)[0, 0])
    found = seg.get_pixels_by_source_instance(
        [header.SOPInstanceUID for header in headers],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )
    assert np.array_equal(np.array([0, 2, 7])[found], phantom())
    volume = seg.get_volume(combine_segments=True)
    places = voxels_at(volume.map_indices_to_reference(np.argwhere(volume.array == 2)))
    assert sorted(places.round(2).tolist()) == np.argwhere(phantom() == 7).tolist()


def test_contours_keep_their_holes_for_a_reader_that_only_adds_them_up(image):
    data = pydicom.dcmread(exported(image, "rtstruct"))
    found, centres = np.zeros(SHAPE, np.uint16), np.argwhere(np.ones(SHAPE[1:]))
    sources = {d.SOPInstanceUID: d for d in map(pydicom.dcmread, image.source.files)}
    for roi in data.ROIContourSequence:
        for contour in roi.ContourSequence:
            points = voxels_at(contour.ContourData)
            source = sources[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
            z = voxels_at(source.ImagePositionPatient)[0, 0]
            assert np.allclose(points[:, 0], z, atol=1e-3)
            inside = points_in_poly(centres, points[:, 1:]).reshape(SHAPE[1:])
            found[round(z)][inside] = roi.ReferencedROINumber
    assert np.array_equal(found, phantom())


@KINDS
def test_the_identity_is_read_at_the_moment_of_export(image, kind):
    for file in image.source.files:
        data = pydicom.dcmread(file)
        data.SpecificCharacterSet, data.PatientName = "ISO_IR 100", "Müller^Zoë"
        data.save_as(file)
    data = pydicom.dcmread(exported(image.with_spacing((1, 1, 1)), kind, names=NAMES))
    assert (data.PatientName, data.PatientID) == ("Müller^Zoë", scans.PATIENT["PatientID"])
    assert {key: data.get(key) for key in IDENTITY} == IDENTITY
    assert np.array_equal(core.open_labels(data.filename, image), phantom())


def test_labels_are_never_filed_under_another_scan(image):
    shutil.rmtree(image.source.path)
    with pytest.raises(ChoiceNeeded, match="series cannot be found"):
        exported(image, "seg")
    save_series(slices_of(VOLUME + 1, PatientID="other"), image.source.path)
    with pytest.raises(ChoiceNeeded, match="does not hold the series"):
        exported(image, "seg")


@KINDS
def test_structures_of_another_scan_are_refused(image, kind, tmp_path):
    others = slices_of(VOLUME, FrameOfReferenceUID="1.9", SeriesInstanceUID="1.8")
    with pytest.raises(core.InputError, match="another scan"):
        core.open_labels(
            exported(image, kind), core.open_image(save_series(others, tmp_path / "b"))
        )


def test_other_images_have_no_dicom_export(tmp_path):
    sitk.WriteImage(scans.itk_image(VOLUME), tmp_path / "a.nrrd")
    with pytest.raises(core.InputError, match="Only the labels of a DICOM image"):
        exported(core.open_image(tmp_path / "a.nrrd"), "seg")


@KINDS
def test_structures_open_on_a_converted_copy_in_another_axis_order(image, kind, tmp_path):
    for name, values in (("a", VOLUME), ("truth", phantom())):
        sitk.WriteImage(sitk.DICOMOrient(scans.itk_image(values), "PIR"), tmp_path / f"{name}.nii")
    copy = core.open_image(tmp_path / "a.nii")
    truth = core.open_image(tmp_path / "truth.nii").pixels
    assert np.array_equal(core.open_labels(exported(image, kind), copy), truth)


@KINDS
@pytest.mark.parametrize("source", ["enhanced", "time", "slice", "bare"])
def test_every_kind_of_source_can_be_exported(tmp_path, kind, source):
    path, labels = tmp_path / "ct", phantom()
    if source == "enhanced":
        save(scans.enhanced(VOLUME), path)
    elif source == "slice":
        save(slices_of(VOLUME)[1], path)
        labels = labels[1]
    for time in range({"time": 2, "bare": 1}.get(source, 0)):
        save_series(slices_of(VOLUME + time, TriggerTime=time), path, "AB"[time])
    image = core.open_image(path, time=1 if source == "time" else None)
    assert np.array_equal(core.open_labels(exported(image, kind, labels), image), labels)


@pytest.mark.parametrize("time", [None, 2])
def test_a_picture_with_no_place_has_a_seg_and_no_rtstruct(tmp_path, time):
    data = dicom(VOLUME if time else VOLUME[0], Modality="US")
    image = core.open_image(save(data, tmp_path / "us.dcm"), time=time)
    path = exported(image, "seg", phantom()[2])
    assert np.array_equal(core.open_labels(path, image), phantom()[2])
    with pytest.raises(core.InputError, match="needs patient coordinates"):
        exported(image, "rtstruct", phantom()[2])


@KINDS
def test_positions_that_the_scanner_rounded_are_kept_and_are_no_uneven_gaps(tmp_path, kind):
    slices = slices_of(VOLUME, np.eye(3))
    depths = [round(0.625 * z + 0.03, 1) for z in range(len(slices))]
    for data, depth in zip(slices, depths, strict=True):
        data.ImagePositionPatient = [0, 0, depth]
    image = core.open_image(save_series(slices, tmp_path / "ct"))
    path = exported(image, kind)
    places = (e.value for e in pydicom.dcmread(path).iterall() if e.tag in (0x00200032, 0x30060050))
    assert {float(place[2]) for place in places} == {*depths[:3], *depths[4:]}
    assert np.array_equal(core.open_labels(path, image), phantom())
    one_slice = core.open_image(save(slices[2], tmp_path / "one.dcm"))
    assert np.array_equal(core.open_labels(path, one_slice), phantom()[2])


def test_a_films_segments_refer_to_its_frames(tmp_path):
    image = core.open_image(save(dicom(VOLUME, Modality="US"), tmp_path / "us.dcm"))
    path = exported(image, "seg")
    assert np.array_equal(core.open_labels(path, image), phantom())
    seg, source = highdicom.seg.segread(path), pydicom.dcmread(image.source.path).SOPInstanceUID
    found = seg.get_pixels_by_source_frame(source, [3], combine_segments=True)
    assert np.array_equal(np.array([0, 2, 7])[found[0]], phantom()[2])
    assert "FrameOfReferenceUID" not in seg


def test_named_labels_that_a_case_lacks_keep_the_segment_numbers_alike(image):
    path = exported(image, "seg", 3 * (phantom() == 2), names={1: "a", 2: "b", 3: "c"})
    assert [one.SegmentLabel for one in pydicom.dcmread(path).SegmentSequence] == ["a", "b", "c"]


def test_an_export_beside_the_slices_is_no_second_series(image):
    for kind in ("seg", "rtstruct"):
        core.save_labels(image.source.path / f"{kind}.dcm", phantom(), image, dicom=kind)
    assert np.array_equal(core.open_image(image.source.path).pixels, VOLUME)


def test_a_seg_on_another_grid_is_resampled_only_if_asked(image, tmp_path):
    finer = scans.itk_image(phantom())
    finer = sitk.Expand(finer, (2, 2, 1), sitk.sitkNearestNeighbor)
    sitk.WriteImage(finer, tmp_path / "fine.nii")
    like, path = core.open_image(tmp_path / "fine.nii"), exported(image, "seg")
    with pytest.raises(ChoiceNeeded, match="Resample"):
        core.open_labels(path, like)
    assert np.array_equal(core.open_labels(path, like, resample=True), like.pixels)


def test_overlapping_structures_are_a_choice_and_none_vanishes_unannounced(image, tmp_path):
    point = item(ContourGeometricType="POINT", ContourData=[0, 0, 0])
    path = structure_set(
        tmp_path / "rs.dcm",
        GTV=[square(2, 4, 6)],
        Body=[square(2, 1, 20), square(2, 10, 13)],
        Iso=[point],
        Couch=[square(2, 40, 50)],
    )
    with pytest.raises(ChoiceNeeded, match="GTV with Body"):
        core.open_labels(path, image)
    with pytest.warns(UserWarning, match=r"Iso \(no closed contour\), Couch \(outside the image"):
        labels = core.open_labels(path, image, structures="all")
    assert np.bincount(labels.ravel())[1:].tolist() == [4, 19**2 - 9 - 4]
    assert np.unique(core.open_labels(path, image, structures=["body"])).tolist() == [0, 2]
    with pytest.raises(ChoiceNeeded, match="Nothing would be left of GTV"):
        core.open_labels(path, image, structures=["GTV", 2])


def test_contours_from_thicker_slices_fill_the_slices_between(image, tmp_path):
    path = structure_set(tmp_path / "rs.dcm", a=[square(0.5, 4, 6), square(2.5, 4, 8)])
    assert core.open_labels(path, image).sum(axis=(1, 2)).tolist() == [4, 4, 16, 16, 0, 0]


@pytest.mark.parametrize("kind", ["FRACTIONAL", "LABELMAP"])
def test_fractional_and_label_map_segmentations_open(image, tmp_path, kind):
    blank = dict.fromkeys(("StudyID", "StudyDate", "StudyTime", "PatientSex"), "")
    masks = np.stack([phantom() == 2, phantom() == 7], axis=-1)
    tissue = pydicom.sr.codedict.codes.SCT.Tissue
    highdicom.seg.Segmentation(
        slices_of(VOLUME, **IDENTITY | blank),
        masks * 0.6 + 0.2 if kind == "FRACTIONAL" else masks,
        kind,
        [highdicom.seg.SegmentDescription(n, "a", tissue, tissue, "MANUAL") for n in (1, 2)],
        *("1.6", 1, "1.7", 1, "maker", "model", "1", "1"),
    ).save_as(tmp_path / "seg.dcm")
    assert np.array_equal(core.open_labels(tmp_path / "seg.dcm", image), masks @ (1, 2))


def ball_series(folder, tilt, depths):
    """A ball of radius 9 mm at (20, 24, 18) mm, as a tilted gantry cuts it."""
    down, slices = np.array([0, np.cos(tilt), np.sin(tilt)]), []
    rows, columns = np.indices((48, 40))[..., None]
    for depth in depths:
        places = (0, 0, depth - 24 * down[2]) + rows * down + columns * (1, 0, 0)
        values = 100 * (9 - np.linalg.norm(places - (20, 24, 18), axis=-1))
        geometry = {
            "ImagePositionPatient": scans.decimals(places[0, 0]),
            "ImageOrientationPatient": scans.decimals([1, 0, 0, *down]),
        }
        slices.append(dicom(values.astype(np.int16), PixelSpacing=[1, 1], **geometry))
    return core.open_image(save_series(slices, folder)), slices


EVEN, UNEVEN = range(4, 34, 2), [*range(4, 18), *range(18, 34, 3)]


@pytest.mark.parametrize(("tilt", "depths"), [(0.35, EVEN), (0, UNEVEN), (-0.3, UNEVEN)])
def test_tilted_and_uneven_series_have_their_true_shape_in_every_export(tmp_path, tilt, depths):
    image, slices = ball_series(tmp_path / "ct", tilt, depths)
    assert ("tilt" in image.source.resampled, "uneven" in image.source.resampled) == (
        tilt != 0,
        depths is UNEVEN,
    )
    labels = image.pixels > 0
    core.save_labels(tmp_path / "a.nii", labels, image)
    centre, volume = scans.itk_object(sitk.ReadImage(tmp_path / "a.nii"))
    assert centre == pytest.approx((20, 24, 18), abs=0.15)
    assert volume == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.04)
    seg = pydicom.dcmread(exported(image, "seg", labels))
    by_place = {str(np.float32(s.ImagePositionPatient)): s.pixel_array for s in slices}
    for groups, mask in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        scanned = by_place[str(np.float32(groups.PlanePositionSequence[0].ImagePositionPatient))]
        assert np.abs(scanned[(scanned > 0) != mask]).max(initial=0) < 80  # within 0.8 mm
    contours = pydicom.dcmread(exported(image, "rtstruct", labels)).ROIContourSequence[0]
    points = np.concatenate([c.ContourData for c in contours.ContourSequence]).reshape(-1, 3)
    assert np.linalg.norm(points - (20, 24, 18), axis=1) == pytest.approx(9, abs=0.8)
    core.save_labels(tmp_path / "a.zip", labels, image)
    for name in ("seg.dcm", "rtstruct.dcm", "a.zip"):
        dice = core.compare(core.open_labels(tmp_path / name, image), labels).dice
        assert dice == 1 if depths is EVEN else dice > 0.94


def test_an_object_between_the_scanned_slices_is_not_dropped_in_silence(tmp_path):
    image, _ = ball_series(tmp_path / "ct", 0, UNEVEN)
    labels = np.zeros(image.shape, np.uint8)
    labels[15, 9, 9] = 1
    with pytest.raises(core.InputError, match="Object 1 lies on none of the scanned slices"):
        exported(image, "rtstruct", labels)
