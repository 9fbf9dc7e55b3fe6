"""Arrays saved with default settings, calibrations, two NIfTI forms, and names that mislead."""

import gzip
import shutil

import nibabel
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile

import core

pytestmark = pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")


def noise(*shape):
    return np.random.default_rng(1).integers(200, 3000, shape, np.uint16)


@pytest.mark.parametrize(
    ("shape", "channel"),
    [
        *(((count, 30, 40), 0) for count in (3, 4)),
        *(((30, 40, count), 2) for count in (2, 3, 4, 5)),
        *(((6, count, 30, 40), 1) for count in (2, 4)),
        ((2, 6, 30, 40), 0),
        ((6, 30, 40, 2), 3),
    ],
)
def test_an_unnamed_short_axis_is_channels(tmp_path, shape, channel):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape))
    image = core.open_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.pixels, np.moveaxis(noise(*shape), channel, -1))
    assert image.source.guessed_axes


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_fourth_channel_from_itk_is_not_opacity(tmp_path, dtype):
    array = (noise(30, 40, 4) // 16).astype(dtype)
    sitk.WriteImage(sitk.GetImageFromArray(array, isVector=True), tmp_path / "a.tif")
    np.testing.assert_array_equal(core.open_image(tmp_path / "a.tif").pixels, array)


def test_the_user_names_the_axes(tmp_path):
    array = noise(4, 30, 40)
    tifffile.imwrite(tmp_path / "a.tif", array)
    for axes, frames in (("zyx", False), ("TYX", True)):
        image = core.open_image(tmp_path / "a.tif", axes=axes)
        np.testing.assert_array_equal(image.pixels, array)
        assert (image.frames, image.source.axes, image.source.guessed_axes) == (
            frames,
            axes.upper(),
            "",
        )
    with pytest.raises(core.InputError, match=r"shape \(4, 30, 40\)"):
        core.open_image(tmp_path / "a.tif", axes="YX")
    nibabel.save(nibabel.Nifti1Image(noise(9, 8, 7, 2), np.eye(4)), tmp_path / "a.nii")
    image = core.open_image(tmp_path / "a.nii", axes="CZYX")
    np.testing.assert_array_equal(image.pixels, noise(9, 8, 7, 2).transpose(2, 1, 0, 3))


def test_values_are_those_that_imagej_measures(tmp_path):
    raw = noise(8, 9)
    for note, real in (("cf=0\nc0=-1024\nc1=2", 2.0 * raw - 1024), ("cf=1\nc2=0.5", raw**2.0 / 2)):
        tifffile.imwrite(tmp_path / "a.tif", raw, metadata=None, description=f"ImageJ=1\n{note}\n")
        np.testing.assert_allclose(core.open_image(tmp_path / "a.tif").pixels, real)
    tifffile.imwrite(
        tmp_path / "a.tif", raw, colormap=np.tile(np.arange(2**16, dtype="u2"), (3, 1))
    )
    np.testing.assert_array_equal(core.open_image(tmp_path / "a.tif").pixels, raw)


@pytest.mark.parametrize(("per_cm", "size"), [(28, None), (59, None), (236.2, None), (40, 0.25)])
def test_dots_a_centimetre(tmp_path, per_cm, size):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 9), resolution=(per_cm,) * 2, resolutionunit=3)
    assert core.open_image(tmp_path / "a.tif").spacing == (size and (size, size))


def test_a_companion_file_describes_the_pixels(tmp_path):
    array = noise(3, 2, 8, 9)
    tifffile.imwrite(tmp_path / "a.ome.tif", array, metadata={"axes": "ZCYX"})
    xml = tifffile.tiffcomment(tmp_path / "a.ome.tif")
    (tmp_path / "a.companion.ome").write_text(xml)
    stub = xml[: xml.index("<Image")] + '<BinaryOnly MetadataFile="a.companion.ome"/></OME>'
    tifffile.tiffcomment(tmp_path / "a.ome.tif", stub)
    image = core.open_image(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(image.pixels, np.moveaxis(array, 1, -1))
    (tmp_path / "a.companion.ome").unlink()
    with pytest.raises(core.InputError, match=r"a\.companion\.ome, is missing"):
        core.open_image(tmp_path / "a.ome.tif")


def test_only_known_words_of_a_slice_label_name_a_channel(tmp_path):
    notes = {"axes": "CYX", "Labels": ["Quill_Ada_7731_DAPI.tif", "SOX2", "Ada Quill"]}
    tifffile.imwrite(tmp_path / "a.tif", noise(3, 8, 9), imagej=True, metadata=notes)
    assert core.open_image(tmp_path / "a.tif").channel_names == ("DAPI", "SOX2", "channel 3")


def test_a_stated_channel_name_is_kept(tmp_path):
    notes = {"axes": "CYX", "Channel": {"Name": ["gH2AX", "anti-Sox2 AF488", ""]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(3, 8, 9), metadata=notes)
    names = core.open_image(tmp_path / "a.ome.tif").channel_names
    assert names == ("gH2AX", "anti-Sox2 AF488", "channel 3")


@pytest.mark.parametrize(
    "to_template",
    [
        np.diag([1.2, 1.1, 0.9, 1]),
        np.array([[-1, 0, 0, 8], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]),
        np.array([[1, 0.3, 0, 5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]),
    ],
)
def test_masks_by_either_form_fit(tmp_path, to_template):
    scanner, array = np.diag([1.0, 2, 3, 1]), noise(9, 8, 7)
    file = nibabel.Nifti1Image(array, None)
    file.set_qform(scanner, "scanner")
    file.set_sform(to_template @ scanner, "mni")
    nibabel.save(file, tmp_path / "a.nii")
    image = core.open_image(tmp_path / "a.nii")
    assert image.spacing == (3, 2, 1)
    sitk.WriteImage(sitk.ReadImage(tmp_path / "a.nii") > 2000, tmp_path / "itk.nrrd")
    mask = nibabel.Nifti1Image((array > 2000).astype("u1"), to_template @ scanner)
    nibabel.save(mask, tmp_path / "nibabel.nii")
    core.save_labels(tmp_path / "ours.nii", image.pixels > 2000, image)
    for name in ("itk.nrrd", "nibabel.nii", "ours.nii"):
        np.testing.assert_array_equal(core.open_labels(tmp_path / name, image), array.T > 2000)


def test_a_file_is_known_by_its_content(tmp_path):
    array = noise(9, 8)
    plain = nibabel.Nifti1Image(array.T, np.eye(4)).to_bytes()
    (tmp_path / "plain.nii.gz").write_bytes(plain)
    (tmp_path / "packed.nii").write_bytes(gzip.compress(plain))
    (tmp_path / "bare (1).gz").write_bytes(gzip.compress(plain))
    (tmp_path / "second.png").write_bytes(nibabel.Nifti2Image(array.T, np.eye(4)).to_bytes())
    PIL.Image.fromarray(array).save(tmp_path / "picture.png")
    shutil.move(tmp_path / "picture.png", tmp_path / "picture.nii")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(core.open_image(path).pixels, array)


def test_a_study_remembers_the_axes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(3, 8, 9))
    tifffile.imwrite(tmp_path / "b.tif", noise(3, 8, 9), imagej=True, metadata={"axes": "CYX"})
    core.open_study(tmp_path).change(axes="ZYX")
    study = core.open_study(tmp_path)
    assert [study.image(name).shape for name in study.names] == [(3, 8, 9), (8, 9)]
