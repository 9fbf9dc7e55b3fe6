import shutil

import numpy as np
import pytest
from pydicom import uid
from pydicom.pixels import convert_color_space

import core
from core.document.display import automatic_display, picture_of
from core.errors import Cancelled
from core.formats.images.opening import ChoiceNeeded, find_again, find_images
from tests.support import scans
from tests.support.scans import dicom, item, save, save_series, slices_of

VOLUME = np.random.default_rng(0).integers(0, 3000, (5, 6, 8)).astype(np.uint16)
SLICE = VOLUME[0]
COLOURS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.fixture
def opened(tmp_path):
    return lambda data: core.open_image(save(data, tmp_path / "IM0001"))


def assert_on_the_phantoms_grid(image):
    assert image.spacing == pytest.approx(scans.SPACING, abs=1e-5)
    assert image.origin == pytest.approx(scans.ORIGIN)
    assert np.allclose(image.direction, scans.OBLIQUE.T[::-1], atol=1e-5)


def test_monochrome1_keeps_its_values_and_is_shown_inverted_once(opened):
    image = opened(dicom(SLICE, "MONOCHROME1", PresentationLUTShape="INVERSE"))
    shown = picture_of(image.by_channel, image, automatic_display(image))
    assert np.array_equal(image.pixels, SLICE)
    assert (shown.flat[SLICE.argmin()], shown.flat[SLICE.argmax()]) == (255, 0)


@pytest.mark.parametrize(
    ("stored", "slope", "intercept"),
    [
        (SLICE, 1, -1024),
        (SLICE.astype(np.int16) - 2000, 2, 100),
        (SLICE + 60_000, 1, -1024),
        (SLICE + 32_000, 1, -32_768),
        (SLICE, -0.25, 7.5),
    ],
)
def test_rescaling_gives_real_values(opened, stored, slope, intercept):
    image = opened(dicom(stored, RescaleSlope=slope, RescaleIntercept=intercept))
    assert np.array_equal(image.pixels, stored.astype(float) * slope + intercept)
    assert image.tones.unit == "HU"


def test_unused_high_bits_are_ignored(opened):
    stored = np.array([[0x0FFF, 0x0800], [0x7001, 5]], np.int16)
    image = opened(dicom(stored, BitsStored=12, HighBit=11))
    assert image.pixels.tolist() == [[-1, -2048], [1, 5]]


def test_each_slice_has_its_own_rescaling(tmp_path):
    slices, slopes = slices_of(VOLUME, RescaleIntercept=-5), [1, 1, 0.5, 40, 2]
    for data, slope in zip(slices, slopes, strict=True):
        data.RescaleSlope = slope
    pixels = core.open_image(save_series(slices, tmp_path)).pixels
    assert np.array_equal(pixels, VOLUME * np.reshape(slopes, (-1, 1, 1)) - 5)


def test_an_enhanced_ct_is_read_from_its_functional_groups(opened):
    slopes = [1, 2, 3, 0.5, 1]
    image = opened(scans.enhanced(VOLUME, slopes))
    assert np.array_equal(image.pixels, VOLUME * np.reshape(slopes, (-1, 1, 1)) - 1024)
    assert image.tones.unit == "HU"
    assert_on_the_phantoms_grid(image)


def test_a_modality_table_is_applied(opened):
    table = (np.arange(3000) * 7 % 5000).astype("<u2")
    entry = item(ModalityLUTType="US")
    entry.add_new("LUTDescriptor", "US", [3000, 0, 16])
    entry.add_new("LUTData", "OW", table.tobytes())
    assert np.array_equal(opened(dicom(SLICE, ModalityLUTSequence=[entry])).pixels, table[SLICE])


def test_a_palette_gives_colours(opened):
    indices = COLOURS[..., 0].copy()
    tables = np.random.default_rng(1).integers(0, 2**16, (3, 256)).astype("<u2")
    data = dicom(indices, "PALETTE COLOR")
    for name, table in zip(("Red", "Green", "Blue"), tables, strict=True):
        data.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(f"{name}PaletteColorLookupTableData", "OW", table.tobytes())
    image = opened(data)
    assert image.rgb
    assert np.array_equal(image.pixels, tables.T[indices])


def test_ybr_gives_red_green_and_blue(opened):
    image = opened(dicom(convert_color_space(COLOURS, "RGB", "YBR_FULL"), "YBR_FULL"))
    assert np.abs(image.pixels.astype(int) - COLOURS).max() <= 2


def test_frames_with_no_positions_are_a_film(opened):
    image = opened(dicom(VOLUME, Modality="US", FrameTime=33))
    assert image.frames
    assert np.array_equal(image.pixels, VOLUME)
    assert np.array_equal(core.open_image(image.source.path, time=3).pixels, VOLUME[3])


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_with_no_preamble_or_meta_opens(tmp_path, implicit):
    data = dicom(SLICE)
    del data.file_meta
    data.save_as(tmp_path / "bare", implicit_vr=implicit, little_endian=True)
    assert np.array_equal(core.open_image(tmp_path / "bare").pixels, SLICE)


def region(across, down, unit=3):
    units = {"PhysicalUnitsXDirection": unit, "PhysicalUnitsYDirection": unit}
    return item(PhysicalDeltaX=across, PhysicalDeltaY=down, **units)


@pytest.mark.parametrize(
    ("fields", "spacing"),
    [
        ({"PixelSpacing": [0.5, 0.2]}, (0.5, 0.2)),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": ""}, None),
        ({"ImagerPixelSpacing": [0.14, 0.15]}, (0.14, 0.15)),
        ({"ImagerPixelSpacing": [0.14, 0.15], "PixelSpacing": [0.12, 0.13]}, (0.12, 0.13)),
        (
            {"ImagerPixelSpacing": [0.3, 0.3], "EstimatedRadiographicMagnificationFactor": 1.5},
            (0.2, 0.2),
        ),
        (
            {
                "ImagerPixelSpacing": [0.3, 0.3],
                "DistanceSourceToDetector": 1200,
                "DistanceSourceToPatient": 1000,
            },
            (0.25, 0.25),
        ),
        ({"SequenceOfUltrasoundRegions": [region(0.02, 0.03), region(1, 1, 4)]}, (0.3, 0.2)),
        ({"SequenceOfUltrasoundRegions": [region(0.02, 0.02), region(0.04, 0.04)]}, None),
    ],
)
def test_pixel_size(opened, fields, spacing):
    image = opened(dicom(SLICE, **fields))
    assert (image.spacing, image.unit) == (spacing, "mm" if spacing else "px")


def test_a_series_is_sorted_along_its_normal_and_spaced_by_its_positions(tmp_path):
    slices = slices_of(VOLUME, SpacingBetweenSlices=7)
    for data, number in zip(slices, [3, 1, 5, 2, 4], strict=True):
        data.InstanceNumber = number
    image = core.open_image(save_series(slices, tmp_path))
    assert np.array_equal(image.pixels, VOLUME)
    assert_on_the_phantoms_grid(image)


def test_a_compressed_series_opens(tmp_path):
    slices = slices_of(VOLUME)
    for data in slices:
        data.compress(uid.RLELossless)
    assert np.array_equal(core.open_image(save_series(slices, tmp_path)).pixels, VOLUME)


def test_a_disc_with_clutter_and_copies_opens_as_the_clean_series(tmp_path):
    folder = save_series(slices_of(VOLUME), tmp_path / "DICOM" / "ST0" / "SE ü")
    shutil.copy(folder / "IM2", folder / "IM2 (copy)")
    for name in ("README.TXT", "Thumbs.db", "._IM1"):
        (folder / name).write_bytes(b"\0\x05\x16\x07 not an image")
    report = item(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.9")
    report.save_as(folder / "SR0", implicit_vr=True, enforce_file_format=True)
    assert np.array_equal(core.open_image(tmp_path).pixels, VOLUME)
    assert find_images(tmp_path) == [folder]


def test_one_of_several_series_is_chosen(tmp_path):
    save_series(slices_of(VOLUME, SeriesNumber=2, SeriesDescription="venous"), tmp_path, "A")
    others = slices_of(VOLUME[:3] + 1, SeriesNumber=10, SeriesInstanceUID="1.2.4")
    save_series(others, tmp_path, "B")
    with pytest.raises(ChoiceNeeded, match=r"0: CT venous \(8 × 6 × 5\); 1: CT \(8 × 6 × 3\)"):
        core.open_image(tmp_path)
    assert np.array_equal(core.open_image(tmp_path, series=1).pixels, VOLUME[:3] + 1)
    with pytest.raises(core.InputError, match="no series 2"):
        core.open_image(tmp_path, series=2)


def test_one_slice_leads_to_its_series(tmp_path):
    path, found = find_again(core.open_image(save_series(slices_of(VOLUME), tmp_path) / "IM3"))
    assert (path, [one.shape for one in found]) == (tmp_path, [VOLUME.shape])


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("TemporalPositionIdentifier", lambda time, z: time + 1),
        ("TriggerTime", lambda time, z: 40 * time + z),
        ("InstanceNumber", lambda time, z: 5 * time + z),
        ("InstanceNumber", lambda time, z: 3 * z + time),
    ],
)
def test_whole_repeats_of_a_volume_are_time_points(tmp_path, keyword, value):
    for time in range(3):
        slices = slices_of(VOLUME + time)
        for z, data in enumerate(slices):
            setattr(data, keyword, value(time, z))
        save_series(slices, tmp_path, "CAB"[time])
    with pytest.raises(ChoiceNeeded, match="3 time points"):
        core.open_image(tmp_path)
    assert np.array_equal(core.open_image(tmp_path, time=1).pixels, VOLUME + 1)


@pytest.mark.parametrize(
    ("depths", "cause"),
    [([0, 1, 2, 40, 41], "a gap of 76 mm"), ([0, 1, 1, 2, 3], "repeated")],
)
def test_irregular_positions_are_refused(tmp_path, depths, cause):
    with pytest.raises(core.InputError, match=cause):
        core.open_image(save_series(slices_of(VOLUME, depths=depths), tmp_path))


def test_a_missing_slice_is_filled_in_and_the_others_stay(tmp_path):
    image = core.open_image(save_series(slices_of(VOLUME, depths=[0, 1, 2, 4, 5]), tmp_path))
    assert image.source.resampled == "uneven gaps of 2 to 4 mm"
    assert np.array_equal(np.delete(image.pixels, 3, axis=0), VOLUME)
    assert np.abs(image.pixels[3] - VOLUME[2:4].mean(axis=0)).max() <= 0.5
    assert_on_the_phantoms_grid(image)


def test_a_series_is_titled_with_known_words_only(tmp_path):
    typed = {"SeriesDescription": "Zzyzx t2w_FLAIR 19310704", "BodyPartExamined": "BRAIN"}
    slices = slices_of(VOLUME, Modality="MR", SeriesNumber=4, **typed)
    title = core.open_image(save_series(slices, tmp_path)).source.title
    assert title == "MR brain T2 FLAIR, axial, series 4"


@pytest.mark.parametrize("kept", [0, 200, 400, -10])
def test_a_damaged_slice_is_not_passed_over(tmp_path, kept):
    slices = slices_of(VOLUME)
    last = save(slices.pop(), tmp_path / "last.dcm")
    last.write_bytes(last.read_bytes()[:kept])
    with pytest.raises(core.InputError, match=r"last\.dcm"):
        core.open_image(save_series(slices, tmp_path))


def test_loading_reports_progress_and_can_be_cancelled(tmp_path):
    def cancel(done):
        if done > 0.5:
            raise Cancelled

    reports = []
    core.open_image(save_series(slices_of(VOLUME), tmp_path), progress=reports.append)
    assert reports == sorted(reports)
    assert (len(reports), reports[-1]) == (2 * len(VOLUME) + 1, 1)
    with pytest.raises(Cancelled):
        core.open_image(tmp_path, progress=cancel)


@pytest.mark.parametrize("kind", [uid.MediaStorageDirectoryStorage, uid.RTPlanStorage, "dose"])
def test_an_index_plan_or_dose_at_the_top_does_not_hide_the_scan(tmp_path, kind):
    save_series(slices_of(VOLUME, SeriesNumber=1), tmp_path / "S1")
    if kind == "dose":
        save(dicom(SLICE, Modality="RTDOSE", SeriesNumber=9), tmp_path / "DIRFILE")
    else:
        top = item(SOPClassUID=kind, SOPInstanceUID="1.9")
        top.save_as(tmp_path / "DIRFILE", implicit_vr=True, enforce_file_format=True)
    start = tmp_path / "DIRFILE" if kind == uid.MediaStorageDirectoryStorage else tmp_path
    assert np.array_equal(core.open_image(start, series=0).pixels, VOLUME)


def test_a_file_that_starts_at_its_transfer_syntax_opens(tmp_path):
    dicom(SLICE).save_as(tmp_path / "bare")
    assert np.array_equal(core.open_image(tmp_path / "bare").pixels, SLICE)


@pytest.mark.parametrize("slots", [1, 2])
def test_spect_is_placed_by_its_detector_and_may_run_backwards(tmp_path, slots):
    place = {"ImagePositionPatient": [7, 8, 9], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    data = dicom(
        np.concatenate([VOLUME + slot for slot in range(slots)]),
        ImageType=["ORIGINAL", "PRIMARY", "RECON GATED TOMO" if slots > 1 else "RECON TOMO"],
        DetectorInformationSequence=[item(**place)],
        SliceVector=[1, 2, 3, 4, 5] * slots,
        PixelSpacing=[4, 4],
        SpacingBetweenSlices=-3,
    )
    image = core.open_image(save(data, tmp_path / "a.dcm"), time=slots - 1)
    assert np.array_equal(image.pixels, VOLUME + slots - 1)
    assert (image.spacing, image.origin, image.direction[0]) == ((3, 4, 4), (7, 8, 9), (0, 0, -1))


def test_an_aspect_ratio_shapes_the_pixels_and_gives_no_size(opened):
    image = opened(dicom(SLICE, PixelAspectRatio=[3, 2]))
    assert (image.aspect, image.calibrated) == ((1.5, 1), False)


@pytest.mark.parametrize(
    ("centre", "width", "levels"),
    [([40, 300], [400, 1500], (-160, 240)), (9000, 10, None), (40, 0, None), ("", "", None)],
)
def test_a_scan_opens_at_its_first_window_if_that_shows_anything(opened, centre, width, levels):
    image = opened(dicom(SLICE, WindowCenter=centre, WindowWidth=width))
    fitted = automatic_display(image, from_header=False).levels
    assert automatic_display(image).levels == ((levels,) if levels else fitted)


@pytest.mark.parametrize("stated", [("SS", -2000), ("US", 63536)])
def test_padding_is_neither_shown_nor_measured_nor_an_edge(tmp_path, stated):
    stored = VOLUME.astype(np.int16)
    stored[:, :, :3] = -2000
    slices = slices_of(stored, RescaleIntercept=-1024, RescaleSlope=1)
    for data in slices:
        data.add_new("PixelPaddingValue", *stated)
    image, real = core.open_image(save_series(slices, tmp_path)), stored[:, :, 3:] - 1024
    assert np.array_equal(image.pixels[:, :, 3:], real)
    assert image.pixels.min() == real.min() - 1
    assert automatic_display(image).levels[0][0] >= real.min()
    table = core.measure(image, np.ones(image.shape, np.uint8))
    assert table.filter(regex="^mean").iloc[0, 0] == pytest.approx(real.mean())


def test_a_padding_value_that_air_shares_is_measured(opened):
    data = dicom(np.arange(48, dtype=np.uint16).reshape(6, 8))
    data.add_new("PixelPaddingValue", "US", 0)
    assert opened(data).padding is None
