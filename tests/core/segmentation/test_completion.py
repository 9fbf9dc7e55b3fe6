import nibabel
import numpy as np
import pytest
from scipy import ndimage

import core
from core.contours.seeds import Seed
from core.imaging.boxes import Patch, Plane, whole
from core.measurement.comparison import dice
from core.segmentation.completion import complete, least_sure_slice
from core.segmentation.honouring import honoured
from main import main
from tests.benchmarks.bench_volumes import put_right

Z, Y, X = np.indices((24, 48, 48))
EGG = ((Z - 12) / 8) ** 2 + ((Y - 24) / 15) ** 2 + ((X - 24 - (Z - 12) / 2) / 11) ** 2 < 1
CROSSING = [(0, 12), (1, 24), (2, 24)]


def scan(truth, spacing=(2, 1, 1), noise=25):
    grain = np.random.default_rng(0).normal(0, noise, truth.shape)
    return core.Image(60 * ndimage.gaussian_filter(truth * 1.0, (0, 0.7, 0.7)) + grain, spacing)


def outlines(slices, truth=EGG):
    return put_right(np.zeros(truth.shape, np.uint8), truth * 7, slices)


def test_crossing_slices_are_found_kept_exactly_and_completed():
    given = outlines(CROSSING)
    given[12, 20:23, 13:16] = 0  # a notch that the image does not show
    found = complete(scan(EGG), given)
    assert set(np.unique(found)) == {0, 7}
    assert dice(found, EGG) > 0.93
    for pair in CROSSING:
        assert np.array_equal(Plane(*pair).cut(found), Plane(*pair).cut(given))


@pytest.mark.parametrize(
    "seed",
    [
        {"kind": "box", "points": [[12, 7, 11], [12, 41, 37]]},
        {"kind": "box", "points": [[3, 24, 10], [21, 24, 38]]},
        {"kind": "click", "points": [[12, 24, 24]]},
    ],
)
def test_a_gesture_in_one_slice_finds_the_depth(seed):
    assert dice(core.segment(scan(EGG), [seed | {"depth": "auto"}]).labels, EGG) > 0.9


def test_a_slice_put_right_mends_its_neighbours_and_leaves_the_rest():
    wrong = EGG & ~((Z < 10) & (Y > 26))
    wrong[18, 23:26, 20:24] ^= True
    found = complete(scan(EGG), put_right(wrong.copy(), EGG, [(0, 7)]), [(0, 7)]) > 0
    assert (found != EGG)[:10].sum() < 0.5 * (wrong != EGG)[:10].sum()
    assert np.array_equal(found[16:], wrong[16:])
    assert least_sure_slice(scan(EGG), found, [(0, 7)]) not in (None, (0, 7))


def test_a_finished_object_is_left_alone_beside_new_outlines():
    given = outlines(CROSSING) + np.uint8(2) * ((X < 5) & (Y < 30))
    found = complete(scan(EGG), given, CROSSING)
    assert np.array_equal(found == 2, given == 2)
    assert dice(found == 7, EGG) > 0.93


def test_many_parallel_outlines_are_followed_closely():
    slices = [(0, index) for index in (5, 8, 11, 14, 17, 19)]
    assert dice(complete(scan(EGG), outlines(slices)), EGG) > 0.96


def test_a_mask_beside_its_object_is_put_back_and_a_good_one_stays():
    for mask in (EGG, np.roll(EGG, (1, -2), (0, 2))):
        found = core.segment(scan(EGG, noise=8), [{"kind": "mask", "mask": mask}]).labels
        assert dice(found, EGG) > 0.97


def test_the_command_completes_a_label_file(tmp_path, capsys):
    volume = np.float32(scan(EGG).pixels)
    nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([1, 1, 2, 1])), tmp_path / "scan.nii")
    image = core.open_image(tmp_path / "scan.nii")
    core.save_labels(tmp_path / "few.nii", outlines(CROSSING[:2]), like=image)
    files = [str(tmp_path / name) for name in ("scan.nii", "few.nii", "all.nii")]
    flags = ["--slice", "0,12", "--slice", "1,24", "--window=-40,100", "--suggest"]
    assert main(["complete", *files[:2], "--out", files[2], *flags]) == 0
    assert dice(core.open_labels(files[2], like=image), EGG) > 0.9
    assert "Check this slice next" in capsys.readouterr().out


@pytest.mark.parametrize("radius", [3, 4.5])
def test_a_winding_vessel_is_followed_along_its_length(radius):
    z, y, x = np.indices((130, 48, 48))
    vessel = np.hypot(y - 24 - 9 * np.sin(z / 14), x - 24) < radius
    found = complete(scan(vessel, (1, 1, 1)), outlines([(0, 44)], vessel), [(0, 44)])
    assert dice(found, vessel) > 0.85


@pytest.mark.parametrize("radius", [2.5, 4])
def test_a_small_nodule_stays_small(radius):
    nodule = np.linalg.norm(np.indices((40, 40, 40)) - 20, axis=0) < radius
    found = complete(scan(nodule, (1, 1, 1), noise=10), outlines([(0, 20)], nodule), [(0, 20)])
    assert dice(found, nodule) > 0.8


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_slice_that_was_emptied_stays_empty_when_the_next_is_added_to(is_finished):
    image, top = scan(EGG), np.flatnonzero(EGG.any(axis=(1, 2)))[0]
    seeds = [{"kind": "mask", "mask": EGG, "refine": not is_finished}]

    def click(index, mask, label):
        depth = ndimage.distance_transform_edt(mask)
        point = [index, *ndimage.maximum_position(depth)]
        seeds.append({"kind": "click", "points": [point], "label": label})
        return core.segment(image, seeds).labels > 0

    found = EGG
    for index in (top, top + 1):
        for _ in range(4):
            found = click(index, found[index], 0) if found[index].any() else found
    assert not found[top + 1].any()
    found = click(top + 2, EGG[top + 3] & ~found[top + 2], 1)
    assert not found[top + 1].any()


def test_an_addition_does_not_run_back_into_a_slice_where_a_click_removed_it():
    before = EGG & (Z > 9)
    removed, added = (
        Seed("click", np.array([[index, 24.0, 22]]), label, axis=0)
        for index, label in ((8, 0), (9, 1))
    )
    masks = (Patch((0, 0, 0), mask) for mask in (EGG & (Z > 7), before))
    found = honoured(*masks, [removed], [added], scan(EGG)).over(whole(EGG.shape))
    assert EGG[8].sum() > 50 and np.array_equal(found, EGG & (Z > 8))


def test_a_mask_that_is_not_refined_changes_only_at_a_click():
    ragged = EGG ^ (np.random.default_rng(0).random(EGG.shape) < 0.02) & (Z > 14)
    seeds = [{"kind": "mask", "mask": ragged & ~((Z < 8) & (Y > 26)), "refine": False}]
    assert np.array_equal(core.segment(scan(EGG), seeds).labels, seeds[0]["mask"])
    found = core.segment(scan(EGG), [*seeds, {"kind": "click", "points": [[6, 30, 21]]}]).labels
    assert found[6, 27:33, 19:23].all()
    assert np.array_equal(found[16:], ragged[16:])


@pytest.mark.parametrize(
    ("labels", "slices", "cause"),
    [
        (0 * EGG, CROSSING, "no outline"),
        (EGG, None, "which slices"),
        (EGG, [(0, 0)], "hold no outline"),
        (EGG, [(0, 99)], "no slice 99"),
        (EGG, [(3, 1)], "axis"),
        (EGG, [12], "pairs"),
    ],
)
def test_useless_outlines_are_refused(labels, slices, cause):
    with pytest.raises(core.InputError, match=cause):
        complete(scan(EGG), labels, slices)
