"""Sequences, PET with CT, masks on other grids, and folders of pictures."""

import json

import nibabel
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
from scipy.spatial.transform import Rotation

import core
from core.document.display import automatic_display, carried_display, picture_of
from core.document.document import Document
from core.document.stored import document_from_tree, document_to_tree
from core.formats.images.opening import open_companions
from core.formats.native.recipe import Recipe, opening_choices
from core.imaging.image_parts import Tones
from main import main
from tests.support.batches import run_in_process


def scan(path, shape, spacing, origin=(0, 0, 0), angle=0, top=900):
    values = np.random.default_rng(len(path.name)).integers(0, top, shape, np.int16)
    image = sitk.GetImageFromArray(values)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(Rotation.from_rotvec(np.full(3, angle)).as_matrix().ravel())
    sitk.WriteImage(image, path)
    return image


def test_a_second_image_is_resampled_as_itk_does(tmp_path):
    ct = scan(tmp_path / "Quill_ct.nii.gz", (10, 24, 20), (1, 1, 2))
    pet = scan(tmp_path / "Quill_pet.nrrd", (6, 7, 8), (3, 3, 3), (2.2, -1.1, 0.3), 0.2)
    image = core.open_image([tmp_path / "Quill_ct.nii.gz", tmp_path / "Quill_pet.nrrd"])
    expected = sitk.Resample(sitk.Cast(pet, sitk.sitkFloat32), ct, defaultPixelValue=np.nan)
    np.testing.assert_array_equal(image.pixels[..., 0], sitk.GetArrayFromImage(ct))
    np.testing.assert_allclose(image.pixels[..., 1], sitk.GetArrayFromImage(expected), atol=0.05)
    assert (image.channel_names, image.tones.colours) == (("ct", "pet"), ("grey", "hot"))
    with pytest.raises(core.InputError, match="source"):
        core.save_labels(tmp_path / "Quill_pet.nrrd", np.zeros(image.shape), image)
    tree = document_to_tree(Document(image))
    assert "Quill" not in repr(tree)
    assert document_from_tree(tree).image.tones.colours == image.tones.colours
    scan(tmp_path / "far.nrrd", (6, 7, 8), (3, 3, 3), (500, 0, 0))
    with pytest.raises(core.InputError, match="wholly outside"):
        core.open_image([tmp_path / "Quill_ct.nii.gz", tmp_path / "far.nrrd"])


def test_another_case_finds_its_companions(tmp_path):
    for name in ("a_t1", "a_t2", "b_t1", "b_t2"):
        scan(tmp_path / f"{name}.nii", (4, 5, 6), (1, 1, 2), (3, 3, 3), top=ord(name[0]))
    first, second = (core.open_image([*sorted(tmp_path.glob(f"{n}*"))]) for n in "ab")
    assert first.pixels.dtype == np.int16
    assert automatic_display(first).shown == (0,)
    found = open_companions(core.open_image(tmp_path / "b_t1.nii"), first.source.companions)
    np.testing.assert_array_equal(found.pixels, second.pixels)


def test_a_decathlon_file_opens_as_sequences(tmp_path):
    (tmp_path / "imagesTr").mkdir()
    values = np.arange(240, dtype=np.int16).reshape(6, 5, 4, 2)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / "imagesTr/a.nii")
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": {"0": "T2", "1": "ADC"}}))
    image = core.open_image(tmp_path / "imagesTr/a.nii")
    assert image.channel_names == ("T2", "ADC")
    np.testing.assert_array_equal(image.pixels, values.transpose(2, 1, 0, 3))


def test_a_mask_on_another_grid_is_resampled_when_allowed(tmp_path):
    ct = scan(tmp_path / "a.nii", (10, 24, 20), (1, 1, 2))
    mask = scan(tmp_path / "m.nrrd", (6, 7, 8), (3, 3, 3), (2.2, -1.1, 0.3), 0.2, top=4)
    image = core.open_image(tmp_path / "a.nii")
    with pytest.raises(core.InputError, match="Resample"):
        core.open_labels(tmp_path / "m.nrrd", image)
    expected = sitk.Resample(mask, ct, interpolator=sitk.sitkNearestNeighbor)
    found = core.open_labels(tmp_path / "m.nrrd", image, resample=True)
    np.testing.assert_array_equal(found, sitk.GetArrayFromImage(expected))
    core.save_labels(tmp_path / "m.png", np.eye(4, 6))
    found = core.open_labels(tmp_path / "m.png", core.Image(np.zeros((8, 12))), resample=True)
    np.testing.assert_array_equal(found, np.kron(np.eye(4, 6), np.ones((2, 2))))
    with pytest.raises(core.InputError, match="its size is"):
        core.open_labels(tmp_path / "m.png", core.Image(np.zeros((40, 12))), resample=True)


def test_a_folder_of_pictures_is_a_volume(tmp_path):
    for n in range(8, 13):
        PIL.Image.fromarray(np.eye(6, 7, dtype=np.uint8) * n).save(tmp_path / f"s{n}.png")
    image = core.open_image(tmp_path)
    assert image.pixels[:, 0, 0].tolist() == [8, 9, 10, 11, 12]
    np.testing.assert_array_equal(core.open_labels(tmp_path, image), image.pixels)
    assert core.open_image(tmp_path, axes="TYX").frames
    PIL.Image.new("L", (3, 3)).save(tmp_path / "s13.png")
    with pytest.raises(core.InputError, match=r"s13\.png is 3 × 3"):
        core.open_image(tmp_path)
    (tmp_path / "s10.png").unlink()
    with pytest.raises(core.InputError, match=r"missing after s9\.png"):
        core.open_image(tmp_path)


def test_colours_and_interval_come_from_the_file(tmp_path):
    film, ramp = np.ones((3, 2, 8, 9), np.uint8), np.arange(256, dtype=np.uint8)
    tables = [np.outer(colour, ramp).astype(np.uint8) for colour in ((0, 0, 1), (1, 1, 0))]
    notes = {"axes": "TCYX", "LUTs": tables, "finterval": 2, "tunit": "min"}
    tifffile.imwrite(tmp_path / "a.tif", film, imagej=True, metadata=notes)
    notes = {"axes": "TCYX", "Channel": {"Color": [65535, -65281]}, "TimeIncrement": 120}
    tifffile.imwrite(tmp_path / "a.ome.tif", film, metadata=notes)
    for name in ("a.tif", "a.ome.tif"):
        image = core.open_image(tmp_path / name)
        assert (image.tones.colours, image.interval) == (("#0000ff", "#ffff00"), 120)


def test_a_colour_map_is_blended_over_grey():
    image = core.Image([[[100, 0], [100, 85]]], channels=True, tones=Tones(colours=("grey", "hot")))
    display = automatic_display(image).with_levels([0, 1], (0, 255))
    assert picture_of(image.pixels, image, display).tolist() == [[[100] * 3, [177, 50, 50]]]


def test_the_window_is_kept_between_scans_of_different_types():
    ramp = np.linspace(-1000, 1500, 400).reshape(20, 20)
    first, second = core.Image(ramp.astype(np.int16), tones=Tones("HU")), core.Image(ramp)
    chosen = automatic_display(first).with_levels([0], (-20, 140))
    assert carried_display(first, chosen, second).levels == chosen.levels


def test_a_recipe_and_the_command_line_take_both_images(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    for name in ("a_t1", "a_t2", "b_t1", "b_t2", "c_t1"):
        scan(tmp_path / f"in/{name}.nii", (6, 10, 10), (5, 10, 20), (3, 3, 3))
    files = [tmp_path / "in/a_t1.nii", tmp_path / "in/a_t2.nii"]
    seeds = [{"kind": "box", "points": [[1, 2, 2], [4, 7, 7]]}]
    plan = {"method": "chan-vese", "seeds": seeds, "channels": [1]}
    recipe = Recipe(plan, **opening_choices(core.open_image(files)))
    run_in_process(monkeypatch)
    outcomes = core.run_batch(recipe, tmp_path / "in", tmp_path / "out").outcomes
    assert [case.name for case in outcomes] == ["a_t1.nii", "b_t1.nii", "c_t1.nii"]
    assert ['no companion with "t2"' in case.problem for case in outcomes] == [False, False, True]
    assert {"mean t1", "mean t2"} <= {*core.open_table(tmp_path / "out" / "measurements.csv")}
    image, labels, table = [files[0], "--add", files[1]], tmp_path / "m.nii", tmp_path / "m.csv"
    for words in (
        ["threshold", *image, "--channels", 1, "--low", 450, "--out", labels],
        ["measure", *image, labels, "--out", table],
    ):
        assert main([str(word) for word in words]) == 0
    row = core.open_table(table).iloc[0]
    assert row["min t2"] >= 450
    assert row["volume in mL"] == (core.open_image(files[1]).pixels >= 450).sum()
