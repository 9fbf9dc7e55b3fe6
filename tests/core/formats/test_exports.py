"""Labels, outlines and surfaces lie where the object is, as an independent reader finds them."""

import gzip
import json
import zipfile

import numpy as np
import pytest
import roifile
import SimpleITK as sitk
import tifffile
import trimesh

import core
from core.document.document import Document
from core.document.stored import document_to_tree
from core.formats.native.project import StoredProject, save_project
from tests.support import scans

SOURCES = ["series", "enhanced.dcm", "a.nii.gz", "a.nrrd"]


def write_source(folder, name):
    path, pixels = folder / name, scans.egg_scan()
    if name == "series":
        return scans.save_series(scans.slices_of(pixels), path)
    if name == "enhanced.dcm":
        return scans.save(scans.enhanced(pixels), path)
    sitk.WriteImage(scans.itk_image(pixels), path)
    return path


def outlined(path):
    image, reach = core.open_image(path), 1.15 * scans.RADII / scans.SPACING
    box = {"kind": "box", "points": [scans.CENTRE - reach, scans.CENTRE + reach]}
    return image, core.segment(image, [box], "chan-vese").labels


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("source", SOURCES)
def test_itk_finds_the_object_in_its_place(tmp_path, source, ending):
    image, labels = outlined(write_source(tmp_path, source))
    core.save_labels(tmp_path / f"labels{ending}", labels, like=image)
    centre, volume = scans.itk_object(sitk.ReadImage(tmp_path / f"labels{ending}"))
    np.testing.assert_allclose(centre, scans.place_of(scans.CENTRE), atol=0.1)
    assert volume == pytest.approx(scans.TRUE_VOLUME, rel=0.01)
    np.testing.assert_array_equal(
        core.open_labels(tmp_path / f"labels{ending}", like=image), labels
    )


def test_tiff_keeps_the_spacing_and_leads_back_to_the_place(tmp_path):
    image, labels = outlined(write_source(tmp_path, "a.nrrd"))
    core.save_labels(tmp_path / "labels.tif", labels, like=image)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), labels)
    again = core.open_image(tmp_path / "labels.tif")
    core.save_labels(tmp_path / "labels.nrrd", again.pixels, like=again)
    centre, volume = scans.itk_object(sitk.ReadImage(tmp_path / "labels.nrrd"))
    np.testing.assert_allclose(centre, scans.place_of(scans.CENTRE), atol=0.1)
    assert volume == pytest.approx(scans.TRUE_VOLUME, rel=0.01)


def test_labels_in_another_axis_order_are_aligned_and_another_grid_is_refused(tmp_path):
    image = core.open_image(write_source(tmp_path, "series"))
    mask = scans.itk_image(scans.egg().astype(np.uint8))
    sitk.WriteImage(sitk.DICOMOrient(mask, "SAR"), tmp_path / "turned.nii.gz")
    np.testing.assert_array_equal(core.open_labels(tmp_path / "turned.nii.gz", image), scans.egg())
    mask.SetOrigin((scans.ORIGIN + 3).tolist())
    sitk.WriteImage(mask, tmp_path / "shifted.nii.gz")
    with pytest.raises(core.InputError, match="grid"):
        core.open_labels(tmp_path / "shifted.nii.gz", image)


def test_a_surface_is_closed_and_in_millimetres(tmp_path):
    image = core.open_image(write_source(tmp_path, "series"))
    core.save_labels(tmp_path / "egg.stl", scans.egg(), like=image)
    mesh = trimesh.load(tmp_path / "egg.stl")
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(scans.TRUE_VOLUME, rel=0.03)
    np.testing.assert_allclose(mesh.center_mass, scans.place_of(scans.CENTRE), atol=0.15)


def test_outlines_are_in_x_y_from_the_corner_and_close_at_the_border(tmp_path):
    labels = np.zeros((20, 30), np.uint8)
    labels[:6, 21:] = 1
    for name in ("a.zip", "a.zip", "a.geojson"):
        core.save_labels(tmp_path / name, labels)
    (roi,) = roifile.roiread(tmp_path / "a.zip")
    (feature,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    for points in (roi.coordinates(), np.array(feature["geometry"]["coordinates"][0])):
        np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], [[21, 0], [30, 6]])


def test_no_export_names_the_patient_or_replaces_the_source(tmp_path):
    folder = tmp_path / scans.PATIENT["PatientID"]
    image, labels = outlined(write_source(folder, "series"))
    out = tmp_path / "out"
    out.mkdir()
    for ending in (".nii.gz", ".nrrd", ".tif", ".zip", ".geojson", ".stl"):
        core.save_labels(out / f"a{ending}", labels, like=image)
    core.save_table(out / "a.csv", core.measure(image, labels))
    project = StoredProject({"segment": {"document": document_to_tree(Document(image))}})
    save_project(out / "a.contourlab", project)
    for path in out.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content += b"".join(map(archive.read, archive.namelist()))
        assert not [text for text in scans.PATIENT.values() if text.encode() in content], path.name
    source = write_source(tmp_path, "a.nrrd")
    with pytest.raises(core.InputError, match="source image"):
        core.save_labels(out / ".." / "a.nrrd", labels, like=core.open_image(source))
