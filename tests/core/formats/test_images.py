"""Pictures, TIFF, NIfTI and NRRD, as other programs write them."""

import struct
import zlib

import imagecodecs
import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import tifffile

import core

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (12, 20), np.uint8)
DEEP = RANDOM.integers(0, 2**16, (12, 20, 3), np.uint16)


@pytest.mark.parametrize("ending", [".png", ".bmp", ".pgm", ".tif"])
def test_grey(tmp_path, ending):
    PIL.Image.fromarray(GREY).save(tmp_path / f"a{ending}", dpi=(72, 72))
    image = core.open_image(tmp_path / f"a{ending}")
    np.testing.assert_array_equal(image.pixels, GREY)
    assert (image.spacing, image.unit) == (None, "px")


def test_sixteen_bits_are_kept(tmp_path):
    (tmp_path / "rgb.png").write_bytes(imagecodecs.png_encode(DEEP))
    tifffile.imwrite(tmp_path / "rgb.tif", DEEP, photometric="rgb")
    opaque = np.stack([DEEP[..., 0], np.full(GREY.shape, 2**16 - 1, np.uint16)], axis=-1)
    (tmp_path / "alpha.png").write_bytes(imagecodecs.png_encode(opaque))
    for name, expected in (("rgb.png", DEEP), ("rgb.tif", DEEP), ("alpha.png", DEEP[..., 0])):
        np.testing.assert_array_equal(core.open_image(tmp_path / name).pixels, expected)


@pytest.mark.parametrize(("mode", "ending"), [("RGBA", ".png"), ("CMYK", ".tif"), ("P", ".png")])
def test_colour_is_as_other_viewers_show_it(tmp_path, mode, ending):
    picture = PIL.Image.fromarray((DEEP >> 8).astype(np.uint8)).convert(mode)
    picture.save(tmp_path / f"a{ending}")
    image = core.open_image(tmp_path / f"a{ending}")
    assert image.rgb
    np.testing.assert_allclose(image.pixels, np.array(picture.convert("RGB")), atol=1)
    if mode == "P":
        np.testing.assert_array_equal(core.open_labels(tmp_path / "a.png"), np.array(picture))


def test_one_bit_and_white_is_zero(tmp_path):
    PIL.Image.fromarray(GREY > 128).save(tmp_path / "bit.png")
    np.testing.assert_array_equal(core.open_image(tmp_path / "bit.png").pixels > 0, GREY > 128)
    tifffile.imwrite(tmp_path / "white.tif", GREY, photometric="miniswhite")
    image = core.open_image(tmp_path / "white.tif")
    np.testing.assert_array_equal(
        255 - image.pixels if image.tones.inverted else image.pixels, 255 - GREY
    )


def test_exif_rotation(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(GREY).save(tmp_path / "a.jpg", exif=exif, quality=100)
    image = core.open_image(tmp_path / "a.jpg")
    np.testing.assert_allclose(image.pixels, np.rot90(GREY, -1), atol=2)


def test_three_slices_are_not_a_colour_picture(tmp_path):
    stack = np.moveaxis(DEEP, -1, 0)
    metadata = {"axes": "ZYX", "unit": "micron", "spacing": 2.0}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 2), metadata=metadata)
    image = core.open_image(tmp_path / "a.tif")
    assert (image.shape, image.spacing, image.unit) == (stack.shape, (2, 0.5, 0.25), "µm")


def test_a_hyperstack_has_a_choice_of_time(tmp_path):
    stack = RANDOM.integers(0, 999, (2, 4, 3, 12, 20), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    with pytest.raises(core.InputError, match="2 time points"):
        core.open_image(tmp_path / "a.tif")
    image = core.open_image(tmp_path / "a.tif", time=1)
    np.testing.assert_array_equal(image.pixels, np.moveaxis(stack[1], 1, -1))


def test_ome_series(tmp_path):
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("YX", (0.3, 0.2), strict=True)}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        writer.write(GREY, metadata={"axes": "YX"})
        channels = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
        writer.write(np.moveaxis(DEEP[..., :2], -1, 0), metadata=sizes | channels)
    with pytest.raises(core.InputError, match="2 series"):
        core.open_image(tmp_path / "a.ome.tif")
    image = core.open_image(tmp_path / "a.ome.tif", series=1)
    np.testing.assert_array_equal(image.pixels, DEEP[..., :2])
    assert (image.spacing, image.unit, image.channel_names) == ((0.3, 0.2), "µm", ("DAPI", "GFP"))


def test_nifti_in_microns_with_two_forms_and_time(tmp_path):
    values = RANDOM.integers(0, 999, (6, 5, 4, 2), np.int16)
    sform, qform = np.diag([2.0, 3, 4, 1]), np.diag([-2.0, 3, 4, 1])
    source = nibabel.Nifti1Image(values, None)
    source.set_sform(sform, 4)
    source.set_qform(qform, 1)
    source.header.set_xyzt_units("micron")
    source.header["descrip"] = b"Zzyzx"
    nibabel.save(source, tmp_path / "a.nii")
    image = core.open_image(tmp_path / "a.nii", time=1)
    np.testing.assert_array_equal(image.pixels, values[..., 1].T)
    np.testing.assert_allclose(np.multiply(image.spacing, image.millimetres), [4e-3, 3e-3, 2e-3])
    core.save_labels(tmp_path / "labels.nii", image.pixels > 500, like=image)
    saved = nibabel.load(tmp_path / "labels.nii")
    np.testing.assert_array_equal(saved.dataobj, values[..., 1] > 500)
    np.testing.assert_allclose([saved.get_sform(), saved.get_qform()], [sform, qform], atol=1e-6)
    assert saved.header.get_xyzt_units()[0] == "micron"
    assert b"Zzyzx" not in (tmp_path / "labels.nii").read_bytes()


@pytest.mark.parametrize("ending", [".png", ".tif", ".nii", ".nii.gz", ".nrrd"])
def test_a_truncated_file_is_refused(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    core.save_labels(path, RANDOM.integers(0, 250, (90, 80)))
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(core.InputError, match=f"Cannot open a{ending}"):
        core.open_image(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1100, 1024, 1024))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    nrrd.write(str(tmp_path / "a.nrrd"), np.zeros((7, 7, 7), np.uint8))
    text = (tmp_path / "a.nrrd").read_bytes()
    (tmp_path / "a.nrrd").write_bytes(text.replace(b"7 7 7", b"1100 1024 1024"))
    png = bytearray(imagecodecs.png_encode(GREY))
    png[16:24] = struct.pack(">II", 40_000, 40_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    for name in ("a.nii", "a.nrrd", "a.png"):
        with pytest.raises(core.InputError, match="1,073,741,824"):
            core.open_image(tmp_path / name)
