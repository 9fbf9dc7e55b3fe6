import numpy as np
import pytest
import SimpleITK as sitk

import core
from tests.support import scans

VOLUME = np.random.default_rng(0).integers(-900, 900, (4, 6, 8)).astype(np.int16)


@pytest.mark.parametrize("name", ["a.mha", "a.mhd"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_volume_opens_where_itk_put_it(tmp_path, name, compressed):
    sitk.WriteImage(scans.itk_image(VOLUME), tmp_path / name, compressed)
    image = core.open_image(tmp_path / name)
    assert np.array_equal(image.pixels, VOLUME)
    assert (*image.spacing, *image.origin) == pytest.approx((*scans.SPACING, *scans.ORIGIN))
    assert np.allclose(image.direction, scans.OBLIQUE.T[::-1])
    sitk.WriteImage(sitk.DICOMOrient(scans.itk_image(VOLUME) > 0, "PIR"), tmp_path / "mask.mha")
    assert np.array_equal(core.open_labels(tmp_path / "mask.mha", image), VOLUME > 0)
    stored = (image.source.path, *image.source.files)[-1]
    stored.write_bytes(stored.read_bytes()[:-40])
    with pytest.raises(core.InputError, match="cut short"):
        core.open_image(tmp_path / name)


def test_colours_and_time_points_open(tmp_path):
    colours = VOLUME[..., :3].astype(np.uint8)
    sitk.WriteImage(sitk.GetImageFromArray(colours, isVector=True), tmp_path / "a.mha")
    picture = core.open_image(tmp_path / "a.mha")
    assert (picture.rgb, picture.calibrated) == (True, False)
    assert np.array_equal(picture.pixels, colours)
    sitk.WriteImage(
        sitk.JoinSeries([scans.itk_image(VOLUME + n) for n in (0, 1)]), tmp_path / "b.mha"
    )
    assert np.array_equal(core.open_image(tmp_path / "b.mha", time=1).pixels, VOLUME + 1)


def test_a_typed_header_finds_big_endian_pixels_at_the_end_of_their_file(tmp_path):
    (tmp_path / "a b.raw").write_bytes(b"some header" + VOLUME.astype(">i2").tobytes())
    header = "NDims = 3\r\nDimSize = 8 6 4\r\nElementType = MET_SHORT\r\nHeaderSize = -1\r\n"
    header += "ElementSize = 1 2 3\r\nElementByteOrderMSB = True\r\nElementDataFile = a b.raw"
    (tmp_path / "a.mhd").write_text(header)
    image = core.open_image(tmp_path / "a.mhd")
    assert np.array_equal(image.pixels, VOLUME)
    assert image.spacing == (3, 2, 1)
