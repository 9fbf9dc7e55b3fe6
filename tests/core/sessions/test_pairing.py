"""Which files of a folder make up each case."""

import pytest

from core.sessions.pairing import pair_files, plain_names


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        (
            "imagesTr/a_0000.nii.gz imagesTr/a_0001.nii.gz "
            "imagesTs/b_0000.nii.gz labelsTr/a.nii.gz",
            {"a": (2, "labelsTr/a.nii.gz"), "b": (1, None)},
        ),
        (
            "imagesTr/amos_0000.nii imagesTr/amos_0001.nii "
            "labelsTr/amos_0000.nii labelsTr/amos_0001.nii",
            {
                "amos_0000": (1, "labelsTr/amos_0000.nii"),
                "amos_0001": (1, "labelsTr/amos_0001.nii"),
            },
        ),
        ("images/1.jpg images/2.jpg masks/1.png", {"1": (1, "masks/1.png"), "2": (1, None)}),
        ("a.nrrd a.seg.nrrd b.png b_Mask.png", {"a": (1, "a.seg.nrrd"), "b": (1, "b_Mask.png")}),
        ("p/p_flair.nii p/p_seg.nii p/p_t1ce.nii", {"p": (2, "p/p_seg.nii")}),
        ("c/imaging.nii.gz c/segmentation.nii.gz", {"c": (1, "c/segmentation.nii.gz")}),
        ("img/img01.nii label/label01.nii", {"img01": (1, "label/label01.nii")}),
        ("a.tif a.tif.labels.png", {"a": (1, "a.tif.labels.png")}),
        ("f_0000.png f_0001.png", {"f_0000": (1, None), "f_0001": (1, None)}),
        ("t_t1.tif t_t2.tif x_seg.png", {"t_t1": (1, None), "t_t2": (1, None), "x_seg": (1, None)}),
        ("a.png a.tif", {"a.png": (1, None), "a.tif": (1, None)}),
    ],
)
def test_the_usual_layouts_are_paired(files, cases):
    found = pair_files(files.split())
    titles = plain_names(found)
    assert {titles[case.name]: (len(case.images), case.mask) for case in found} == cases
