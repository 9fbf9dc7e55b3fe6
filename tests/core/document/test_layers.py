"""Objects that overlap: edits, files and measurements."""

import json
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import core
from core.document import edits, pieces
from core.document.combining import Combination, combined, moved
from core.document.document import Document
from core.document.mesh_scene import mesh_scene_of
from core.document.relabelling import imported, with_table
from core.document.stored import document_from_tree, document_to_tree
from core.imaging.boxes import Patch, whole
from main import main
from tests.support.phantoms import ball
from tests.support.scans import save_series, slices_of

SHAPE = (6, 21, 27)  # so that one-bit frames start within a byte
BODY, LIVER = ball(SHAPE, (3, 10, 13), 10), ball(SHAPE, (2, 10, 9), 4)
TUMOUR = ball(SHAPE, (2, 10, 11), 1.5) | ball(SHAPE, (4, 3, 13), 1)
STRUCTURES = {"tumour": TUMOUR, "body": BODY, "liver": LIVER, "target": LIVER}


@pytest.fixture
def image(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 900, SHAPE).astype(np.int16)
    return core.open_image(save_series(slices_of(pixels), tmp_path / "ct"))


@pytest.fixture
def document():
    document = Document(core.Image(np.zeros(SHAPE), (1, 1, 1)))
    layers = [BODY * np.uint8(1), LIVER * np.uint8(2), TUMOUR * np.uint8(3)]
    document.commit(imported(document, layers, {1: "body", 2: "liver", 3: "tumour"}, {}, True))
    return document


def masks(document):
    return {
        info.name: document.mask_of(n).over(whole(SHAPE)) for n, info in document.objects.items()
    }


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.dcm", "seg"),
        ("a.dcm", "rtstruct"),
        ("a.seg.nrrd", None),
        ("a.zip", None),
        ("a.geojson", None),
    ],
)
def test_overlapping_structures_go_out_and_come_back_whole(image, tmp_path, name, kind):
    core.save_labels(tmp_path / name, STRUCTURES, like=image, dicom=kind)
    np.testing.assert_equal(core.open_structures(tmp_path / name, like=image), STRUCTURES)
    assert (
        main(
            [
                "convert",
                *map(str, (image.source.path, tmp_path / name, "--out", tmp_path / "b.seg.nrrd")),
            ]
        )
        == 0
    )
    np.testing.assert_equal(core.open_structures(tmp_path / "b.seg.nrrd", like=image), STRUCTURES)


def test_other_programs_read_the_overlaps(image, tmp_path):
    core.save_labels(tmp_path / "a.dcm", STRUCTURES, like=image)
    seg = highdicom.seg.segread(tmp_path / "a.dcm")
    assert seg.SegmentsOverlap == "YES"
    sizes = seg.get_volume().array.sum(axis=(0, 1, 2))
    assert sizes.tolist() == [mask.sum() for mask in STRUCTURES.values()]
    core.save_labels(tmp_path / "a.seg.nrrd", STRUCTURES, like=image)
    peer = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    layer, value = (int(peer.GetMetaData(f"Segment0_{key}")) for key in ("Layer", "LabelValue"))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(peer)[..., layer] == value, TUMOUR)
    core.save_labels(
        tmp_path / "a.dcm", STRUCTURES, image, dicom="rtstruct", classes={"body": "external"}
    )
    observed = pydicom.dcmread(tmp_path / "a.dcm").RTROIObservationsSequence
    assert [each.RTROIInterpretedType for each in observed] == ["", "EXTERNAL", "", ""]


def test_a_flat_format_refuses_overlaps_and_a_mask_must_fit(image, tmp_path):
    with pytest.raises(core.InputError, match="overlap"):
        core.save_labels(tmp_path / "a.nii.gz", STRUCTURES, like=image)
    with pytest.raises(core.InputError, match=r"'liver'.*shape"):
        core.save_labels(tmp_path / "a.zip", {"liver": LIVER[0]}, like=image)
    assert not list(tmp_path.glob("a.*"))


def test_a_cell_from_qupath_comes_with_its_nucleus(tmp_path):
    def square(a, b):
        return {"type": "Polygon", "coordinates": [[[a, a], [b, a], [b, b], [a, b], [a, a]]]}

    cell = {"type": "Feature", "geometry": square(5, 25), "nucleusGeometry": square(10, 20)}
    (tmp_path / "a.geojson").write_text(json.dumps([cell]))
    found = core.open_structures(tmp_path / "a.geojson", core.Image(np.zeros((40, 40))))
    assert [mask.sum() for mask in found.values()] == [400, 100]
    with pytest.warns(UserWarning, match="Left out: the cells' nuclei"):
        flat = core.open_labels(tmp_path / "a.geojson", core.Image(np.zeros((40, 40))))
    assert np.bincount(flat.ravel())[1:].tolist() == [400]


def test_overlapping_structures_are_compared_whole(tmp_path, capsys):
    image, liver, tumour = core.Image(np.zeros((40, 40), np.uint8)), *np.zeros((2, 40, 40), bool)
    liver[5:35, 5:35] = tumour[10:20, 10:20] = True
    core.save_labels(tmp_path / "image.png", image.pixels)
    core.save_labels(tmp_path / "a.seg.nrrd", {"liver": liver, "tumour": tumour}, image)
    moved = {"tumour": np.roll(tumour, 5, 0), "liver": liver}
    core.save_labels(tmp_path / "b.seg.nrrd", moved, image)
    files = [str(tmp_path / name) for name in ("image.png", "a.seg.nrrd", "b.seg.nrrd", "t.csv")]
    assert main(["compare", *files[:3], "--out", files[3]]) == 0
    assert core.open_table(files[3])["Dice"].tolist() == [1, 0.5, 1]


@pytest.mark.parametrize(
    ("regions", "order"),
    [
        ({"whole": [1, 2, 3], "core": [2, 3], "enhancing": 3}, [1, 2, 3]),
        ({"kidney": [1, 2, 3], "masses": [2, 3], "tumour": 2}, [1, 3, 2]),
    ],
)
def test_nnunets_regions_open_and_export_whole(tmp_path, regions, order):
    mask = np.zeros((14, 14, 14), np.uint8)
    for depth, number in enumerate(order, 1):
        mask[(slice(2 * depth, -2 * depth),) * 3] = number
    for name, values in (("imagesTr/a_0000", mask * 60), ("labelsTr/a", mask)):
        (path := tmp_path / "in" / f"{name}.nii.gz").parent.mkdir(parents=True)
        core.save_labels(path, values, core.Image(values, (1, 1, 1)))
    given = {"labels": {"background": 0, **regions}, "regions_class_order": order}
    (tmp_path / "in" / "dataset.json").write_text(json.dumps(given))
    study = core.open_study(tmp_path / "in")
    case = study.document(study.names[0])
    sizes = [case.mask_of(study.table.number_of(name)).values.sum() for name in regions]
    assert sizes == [10**3, 6**3, 2**3]
    export = core.export_study(study, tmp_path / "out", nnunet=True)
    written = json.loads((export.folder / "dataset.json").read_text())
    assert (export.notes, given.items() <= written.items()) == ([], True)
    np.testing.assert_array_equal(core.open_labels(export.folder / "labelsTr" / "a.nii.gz"), mask)


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: edits.grow(d, [2, 3], 2),
        lambda d: edits.merge(d, [2, 3]),
        lambda d: edits.erase(d, Patch((0, 0, 0), LIVER)),
        lambda d: edits.paint(d, Patch((0, 0, 0), BODY), 3),
        lambda d: edits.delete(d, [2, 3]),
        lambda d: pieces.split(d, [3]),
        lambda d: with_table(d, core.LabelTable.of({1: "liver", 2: "body"}), assigned={3: 1}),
    ],
)
def test_an_edit_above_spares_the_body_and_is_saved_and_undone(document, edit):
    before, snapshot = masks(document), document.snapshot()
    document.commit(edit(document))
    assert len(document.undoable) == 2
    np.testing.assert_array_equal(masks(document)["body"], BODY)
    np.testing.assert_equal(masks(document_from_tree(document_to_tree(document))), masks(document))
    np.testing.assert_equal(masks(snapshot), before)
    document.undo()
    np.testing.assert_equal(masks(document), before)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("", LIVER), ("plus", LIVER | TUMOUR), ("minus", LIVER & ~TUMOUR), ("within", LIVER & TUMOUR)],
)
@pytest.mark.parametrize("name", ["new", "Liver"])
def test_two_objects_combine_into_a_third_or_into_one_of_them(document, operation, expected, name):
    before = masks(document)
    document.commit(combined(document, Combination(name, 2, 0, operation, 3))[0])
    np.testing.assert_equal(masks(document), before | {name.lower(): expected})


def test_an_object_moves_only_to_a_layer_with_room(document):
    with pytest.raises(core.InputError, match="would overlap others"):
        moved(document, [3], 1)
    document.commit(combined(document, Combination("liver", 2, 0, "minus", 3))[0])
    document.commit(moved(document, [3], 1))
    assert document.layer_count == 2
    np.testing.assert_array_equal(masks(document)["tumour"], TUMOUR)


def test_a_merge_keeps_the_lineage():
    document = Document(core.Image(np.zeros((4, 1))))
    document.add_objects("Add", Patch((0, 0), np.arange(1, 5)[:, None]))
    document.edit("Link", objects={n: replace(document.objects[n], parent=n - 1) for n in (3, 4)})
    document.commit(edits.merge(document, [1, 3]))
    assert {n: info.parent for n, info in document.objects.items()} == {1: 2, 2: 0, 4: 1}


def test_measurements_say_what_lies_in_what():
    cells, nuclei, foci = np.zeros((3, 20, 40), np.uint8)
    cells[:, :20], cells[:, 20:], nuclei[4:12, 4:12] = 1, 2, 1
    foci[5, 5], foci[7, 5:8], foci[15, 15], foci[0, 19:21] = 1, 2, 3, 4
    table = core.measure(core.Image(foci * 10, (0.5, 0.5)), cells, layers=[nuclei, foci])
    assert table["within"].tolist() == [0, 0, 1, 3, 3, 1, 0]  # the last lies half in each cell
    assert table["layer 3 count"].tolist()[:3] == [3, 0, 2]
    assert table.filter(like="layer 3 ").iloc[2].tolist() == [2, 1, 17.5]
    summary = core.summarise(table)
    assert summary[["layer", "objects"]].to_numpy().tolist() == [[1, 2], [2, 1], [3, 4]]
    assert summary["layer 3 count"][0] == 1.5


def test_each_layer_has_its_surfaces(document):
    document.commit(combined(document, Combination("copy", 2))[0])
    for labels in (document.labels, document.layers):
        scene = mesh_scene_of(document.image, labels, document.objects, {}, lambda _: None)
    assert scene.surfaces[2].volume == scene.surfaces[4].volume > scene.surfaces[3].volume > 0
