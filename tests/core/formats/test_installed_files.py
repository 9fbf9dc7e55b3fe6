"""Every file that pydicom and nibabel install opens with the right values, or is refused."""

import gzip
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

import core
from core.imaging.affine import affine_of

PYDICOM, NIBABEL = Path(pydicom.__file__).parent / "data", Path(nibabel.__file__).parent
FOLDERS = [PYDICOM, *NIBABEL.glob("**/tests/data")]
FILES = sorted(
    path
    for folder in FOLDERS
    for path in folder.rglob("*")
    if path.is_file() and path.suffix not in (".py", ".pyc") and path.name != "DICOMDIR"
)
# GDCM cannot read these JPEG files. The first has a twin with the same pixels.
TWINS = {"JPEG-lossy.dcm": "JPGExtended.dcm"}
pytestmark = pytest.mark.filterwarnings("ignore")


def dicom_reference(path):
    """The real values by other decoders than ours, or None if they too find no image."""
    path = path.with_name(TWINS.get(path.name, path.name))
    try:
        data = pydicom.dcmread(path, force=True)
        if data.get("BitsStored") == 12 and data.file_meta.TransferSyntaxUID.is_compressed:
            return sitk.GetArrayFromImage(sitk.ReadImage(path)).squeeze()
        stored = pixel_array(data)
    except Exception:
        return None
    if data.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, data)
    return apply_modality_lut(stored, data) * float(data.get("DoseGridScaling", 1))


def nifti_reference(path):
    try:
        file = nibabel.load(path)
        return file.get_fdata().T if isinstance(file, nibabel.AnalyzeImage) else None
    except Exception:
        return None


def is_mosaic(path):
    return NIBABEL in path.parents and path.name in ("0.dcm", "1.dcm")


def test_there_are_files_to_try():
    assert sum(path.suffix == ".dcm" for path in FILES) > 90
    assert sum(".nii" in path.name for path in FILES) > 5


@pytest.mark.parametrize("path", [p for p in FILES if not is_mosaic(p)], ids=lambda path: path.name)
def test_right_values_or_a_refusal(path):
    is_nifti = ".nii" in path.name or path.suffix == ".hdr"
    expected = nifti_reference(path) if is_nifti else dicom_reference(path)
    if expected is None:
        with pytest.raises(core.InputError, match=r"^Cannot open [^\n]+: [^\n]{10,}\.$"):
            core.open_image(path)
        return
    (series,) = core.list_series(path)
    time = series.times - 1 if series.needs_time else None
    image = core.open_image(path, time=time)
    expected = expected if time is None else expected[time]
    assert image.pixels.shape == expected.shape
    if is_nifti:
        assert np.allclose(image.pixels, expected, 1e-6, 1e-3, equal_nan=True)
        assert np.allclose(affine_of(image), np.diag([-1, -1, 1, 1]) @ nibabel.load(path).affine)
    else:
        meta = pydicom.dcmread(path, force=True).file_meta
        # Decoders of lossy JPEG round differently.
        slack = 3 if meta.TransferSyntaxUID in pydicom.uid.JPEGTransferSyntaxes[:2] else 1e-6
        assert np.allclose(image.pixels, expected, 1e-6, slack)


def test_a_siemens_mosaic_opens_as_the_volume_that_it_holds(tmp_path):
    from nibabel.nicom.dicomwrappers import wrapper_from_data

    for time, name in enumerate(("siemens_dwi_0.dcm.gz", "siemens_dwi_1000.dcm.gz")):
        with gzip.open(NIBABEL / "nicom/tests/data" / name) as stream:
            data = pydicom.dcmread(stream)
        data.PixelData = np.random.default_rng(time).integers(0, 4096, (896, 896), "<u2").tobytes()
        data.save_as(tmp_path / f"{time}.dcm")
    mosaic, image = wrapper_from_data(data), core.open_image(tmp_path, time=1)
    assert np.array_equal(image.pixels, mosaic.get_data().transpose(2, 0, 1))
    assert np.allclose(affine_of(image), mosaic.affine[:, [1, 0, 2, 3]], atol=1e-3)


@pytest.mark.parametrize("path", list(filter(is_mosaic, FILES)), ids=lambda path: path.name)
def test_the_installed_mosaics_are_volumes(path):
    image = core.open_image(path)
    rows, columns = image.shape[1:]
    assert image.shape[0] == 48
    assert np.array_equal(image.pixels[1], pixel_array(path)[:rows, columns : 2 * columns])


def test_a_disc_opens_by_its_index(tmp_path):
    disc = PYDICOM / "test_files/dicomdirtests"
    shutil.copytree(disc / "98892001", tmp_path / "98892001")
    shutil.copy(disc / "DICOMDIR", tmp_path)
    found = core.list_series(tmp_path / "DICOMDIR")
    volume = core.open_image(tmp_path / "DICOMDIR", series=len(found) - 1)
    names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "98892001/CT5N"))
    expected = sitk.ReadImage(names)
    assert np.array_equal(volume.pixels, sitk.GetArrayFromImage(expected))
    assert volume.spacing[::-1] == pytest.approx(expected.GetSpacing())
