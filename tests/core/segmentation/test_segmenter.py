import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import core
from core.document.label_table import LabelTable
from core.measurement.comparison import dice
from core.networks.unet import AUTO
from core.segmentation.segmenter import scores
from core.segmentation.segmenter.architecture import choose_mirrors
from core.segmentation.segmenter.dataset import Dataset
from core.segmentation.segmenter.evaluation import count_score
from core.segmentation.segmenter.examples import UNKNOWN
from core.segmentation.segmenter.generated import generated_cases
from core.segmentation.segmenter.parameters import PARAMETERS
from core.segmentation.segmenter.prediction import Prediction
from core.segmentation.segmenter.scores import Score
from core.segmentation.segmenter.train import prepare_training
from core.solving.parameters import resolve
from core.solving.run import Run
from main import main
from tests.support.batches import run_in_process
from tests.support.studies import paired_organs, write_study

pytest.importorskip("torch", reason="training needs the train extra")
pytestmark = pytest.mark.filterwarnings("ignore:The segmenter's drafts need care")
NAMES = {3: "right kidney", 7: "left kidney"}


@pytest.fixture(scope="module")
def kidneys():
    return core.train_segmenter(paired_organs(6), steps=110, names=NAMES)


@pytest.fixture(scope="module")
def unseen():
    return paired_organs(1, seed=99)[0]


def test_it_tells_left_from_right_and_keeps_the_numbers(kidneys, unseen):
    image, truth = unseen
    found = kidneys.propose(image)
    assert set(np.unique(found)) == {0, 3, 7}
    assert min(dice(found == n, truth == n) for n in NAMES) > 0.85
    assert 2 not in kidneys.mirrors


def test_a_scan_stored_in_another_order_gets_the_same_outline(kidneys, unseen):
    image, _ = unseen
    (z, y, x), (dz, dy, dx) = image.spacing, np.array(image.direction)
    pixels = image.pixels.transpose(2, 0, 1)[::-1]
    turned = core.Image(pixels, (x, z, y), direction=tuple(map(tuple, (-dx, dz, dy))))
    assert (
        dice(kidneys.predict(turned) == 7, kidneys.predict(image).transpose(2, 0, 1)[::-1] == 7)
        > 0.98
    )


def test_a_click_or_a_box_takes_the_learnt_object_and_a_click_corrects_it(kidneys, unseen):
    image, truth = unseen
    knowing = replace(kidneys, scores=(Score(0.9, box=0.9, plain_box=0.5),))
    learnt, cells = knowing.predict(image) == 7, np.argwhere(truth == 7)
    click = {"kind": "click", "points": [cells.mean(axis=0).round()]}
    box = {"kind": "box", "points": [cells.min(axis=0) - 2, cells.max(axis=0) + 2]}
    for seed in (click, box):
        assert dice(core.segment(image, [seed], segmenter=knowing).labels, learnt) > 0.99
    edge = np.argwhere(learnt)[-1]
    corrected = core.segment(image, [{**click, "points": [edge], "label": 0}], segmenter=knowing)
    assert corrected.labels[tuple(edge)] == 0
    assert dice(corrected.labels == 3, knowing.predict(image) == 3) > 0.99


def test_gestures_stay_plain_where_it_did_worse(kidneys, unseen):
    image, truth = unseen
    seeds = [{"kind": "click", "points": [np.argwhere(truth == 7).mean(axis=0).round()]}]
    worse = replace(kidneys, scores=(Score(0.9, box=0.7, plain_box=0.8),))
    plain = core.segment(image, seeds).labels
    assert np.array_equal(core.segment(image, seeds, segmenter=worse).labels, plain)


@pytest.mark.parametrize(
    ("dices", "cause"),
    [([], "no score"), ([0.75], "needs 0.80"), ([0.98] * 5 + [0.4], "failed"), ([0.85, 0.9], "")],
)
def test_trust_is_earned_on_cases_kept_aside(dices, cause):
    reason = scores.distrust([Score(each) for each in dices])
    assert cause in reason and bool(cause) == bool(reason)


def test_without_trust_it_proposes_nothing_and_says_so(kidneys, unseen):
    doubtful = replace(kidneys, scores=(Score(0.45),))
    with pytest.raises(core.InputError, match=r"need care.*0\.45"):
        doubtful.propose(unseen[0])
    with pytest.warns(UserWarning, match="need care"):
        assert doubtful.predict(unseen[0]).any()


def test_other_images_get_a_message(kidneys, unseen):
    image = unseen[0]
    noise = np.random.default_rng(0).random(image.shape)
    for other, cause in [
        (core.Image(image.pixels[0]), "3D, and this image is 2D"),
        (core.Image(np.stack([image.pixels] * 2, -1), channels=True), "1 channel, and this"),
        (replace(image, pixels=noise), "unlike|too unsure"),
        (image.with_spacing((0.3, 0.1, 0.1)), "unlike"),
    ]:
        with pytest.raises(core.InputError, match=cause):
            kidneys.propose(other)


def test_its_file_gives_the_same_labels_without_pytorch(kidneys, unseen, tmp_path, monkeypatch):
    kidneys.save(tmp_path / "k.segmenter")
    monkeypatch.setitem(sys.modules, "torch", None)
    opened = core.open_segmenter(tmp_path / "k.segmenter")
    assert np.array_equal(opened.predict(unseen[0]), kidneys.predict(unseen[0]))
    assert (opened.table.names, opened.scores) == (NAMES, kidneys.scores)
    with pytest.raises(core.InputError, match=r"pip install .*\[train\]"):
        core.train_segmenter([unseen])


def test_a_damaged_file_is_refused_by_its_part(kidneys, tmp_path):
    kidneys.save(path := tmp_path / "k.segmenter")
    stored = json.loads(path.read_text())
    for key in ("labels", "preprocessing", "network", "weights", "scores", "profiles", "single"):
        for damage in (None, "AAAA", [[-1]]):
            path.write_text(json.dumps({**stored, key: damage}))
            with pytest.raises(core.InputError, match=f'k.segmenter.*"{key}"'):
                core.open_segmenter(path)


def test_a_first_version_with_its_narrower_gesture_network_opens_and_trains_on(tmp_path):
    from core.networks.torch_unet import TorchUNet

    cases = generated_cases(3, size=48)
    narrow = TorchUNet(replace(AUTO[2], widths=(24, 32, 48, 64))).weights()
    trained = core.train_segmenter(cases, steps=1)
    better = (Score(0.9, box=0.9, plain_box=0.5),)
    replace(trained, gesture_weights=narrow, scores=better).save(path := tmp_path / "a.segmenter")
    stored = json.loads(path.read_text())
    del stored["gesture_widths"]
    path.write_text(json.dumps(stored | {"version": 1}))
    opened = core.open_segmenter(path)
    np.testing.assert_allclose(opened.gesture_weights["middle"], narrow["middle"], atol=1e-4)
    box = [{"kind": "box", "points": [[8, 8], [40, 40]]}]
    tuned, plain = (core.segment(cases[0][0], box, segmenter=s).labels for s in (opened, None))
    assert not np.array_equal(tuned, plain)
    assert core.train_segmenter(cases, steps=1, start=opened).steps == 2


def test_labels_follow_their_names_to_another_table(kidneys, unseen, tmp_path):
    moved = kidneys.for_table(LabelTable.of({1: "Left_Kidney", 3: "liver"}))
    moved.save(tmp_path / "a.segmenter")
    moved = core.open_segmenter(tmp_path / "a.segmenter")
    assert np.array_equal(moved.predict(unseen[0]), kidneys.predict(unseen[0]) == 7)


def test_training_goes_on_from_where_it_was(kidneys, unseen):
    cases = paired_organs(8)
    cases[7][1][:3, :6, :6] = 9
    further = core.train_segmenter(cases, steps=2, start=kidneys)
    assert (further.labels, further.steps, len(further.digests)) == ((3, 7, 9), 112, 7)
    assert dice(further.predict(unseen[0]) == 7, unseen[1] == 7) > 0.8


def test_the_same_seed_gives_the_same_weights_also_after_a_rewind():
    cases, given = generated_cases(3, size=48), {"steps": 5, "seed": 4}
    straight = core.train_segmenter(cases, **given)
    run = Run(prepare_training(cases), given, rewind_budget=2**25)
    run.finish()
    run.seek(1)
    run.finish()
    replayed = run.solver.result(run)
    other = core.train_segmenter(cases, steps=1, seed=5)
    for part in ("weights", "gesture_weights"):
        pairs = getattr(straight, part), getattr(replayed, part)
        assert all(np.array_equal(pairs[0][name], pairs[1][name]) for name in pairs[0])
    assert not np.array_equal(other.weights["middle"], straight.weights["middle"])


def test_an_organ_that_was_not_outlined_is_not_taught_as_background():
    cases = paired_organs(2)
    cases[0][1][cases[0][1] == 7] = 0
    solver = prepare_training(cases, watch=False)
    dense = solver.start(resolve(PARAMETERS, {})).dense
    bias = dense.network.get_parameter("head.0.bias").data.view(3, -1)

    def loss_if_all_is(index):
        bias[:], bias[index] = 0, 30
        return dense.loss(solver.sampler, solver.dataset.examples[:1], np.random.default_rng(0))[0]

    assert loss_if_all_is(2).item() == pytest.approx(loss_if_all_is(0).item(), rel=0.02)
    assert loss_if_all_is(1) > 3 * loss_if_all_is(0)


def test_slices_that_were_skipped_are_unknown():
    image, labels = paired_organs(1)[0]
    labels[np.arange(len(labels)) % 3 > 0] = 0
    target = Dataset.read([(image, labels)]).examples[0].target
    assert np.array_equal((target != UNKNOWN).all(axis=(1, 2)), labels.any(axis=(1, 2)))


def test_pictures_with_no_up_or_down_are_mirrored():
    assert choose_mirrors(Dataset.read(generated_cases(12, size=48)).examples, False) == (0, 1)


def test_counted_objects_come_apart(tmp_path):
    def plate(seed):
        rng, (y, x) = np.random.default_rng(seed), np.mgrid[:64, :64]
        centres = np.reshape(np.mgrid[10:64:21, 7:64:12].T, (-1, 2)) + rng.uniform(-1, 1, (15, 2))
        distances = np.array([np.hypot(y - row, x - column) for row, column in centres])
        pixels = (distances.min(0) < 6.3) * (1 - distances.min(0) / 12) + rng.normal(
            0, 0.03, y.shape
        )
        return core.Image(pixels), (distances.argmin(0) + 1) * (distances.min(0) < 6.3)

    cases = [plate(seed) for seed in range(3)]
    segmenter = core.train_segmenter(cases, steps=90, instances=True, gestures=False)
    segmenter.save(tmp_path / "a.segmenter")
    opened, (image, truth) = core.open_segmenter(tmp_path / "a.segmenter"), plate(9)
    assert count_score(opened.predict(image), truth) == Score(1.0, count_error=0.0)
    assert "F1" in opened.report()
    empty = core.Image(np.random.default_rng(1).normal(0, 0.03, (64, 64)))
    assert not opened.propose(empty).any()
    further = core.train_segmenter(cases, steps=2, start=opened, gestures=False)
    assert further.predict(image).max() == 15


def test_touching_objects_come_apart_in_a_volume_that_is_stored_in_any_order():
    def stack(seed):
        rng, at = np.random.default_rng(seed), np.indices((20, 32, 32)).T
        centres = [(10, y, x) for y in (9, 23) for x in (7, 16, 25)] + rng.uniform(-1, 1, (6, 3))
        distances = np.linalg.norm(at[..., None, :] - centres, axis=-1).T
        inside = distances.min(0) < 5.3
        pixels = inside * (1 - distances.min(0) / 10) + rng.normal(0, 0.03, inside.shape)
        image = core.Image(pixels, (1, 1, 1), direction=((0, 0, 1), (0, 1, 0), (1, 0, 0)))
        return image, (distances.argmin(0) + 1) * inside

    segmenter = core.train_segmenter(map(stack, range(3)), steps=120, instances=True)
    image, truth = stack(9)
    turned = core.Image(
        image.pixels.transpose(2, 0, 1)[::-1],
        (1, 1, 1),
        direction=((-1, 0, 0), (0, 0, 1), (0, 1, 0)),
    )
    assert count_score(segmenter.predict(image), truth).no_gesture == 1
    assert count_score(segmenter.predict(turned), truth.transpose(2, 0, 1)[::-1]).no_gesture == 1


def test_counts_are_scored_by_object():
    truth = np.repeat([[1, 2, 3, 0]], 4, axis=1)
    assert count_score(np.minimum(truth, 2), truth) == Score(0.4, count_error=pytest.approx(1 / 3))


def test_a_first_version_parts_objects_by_its_class_of_borders():
    classes = np.repeat([[0, 1, 1, 2, 1, 1, 0]], 2, axis=1)
    probabilities = (classes == np.reshape([0, 1, 2], (3, 1, 1))).astype(np.float32)
    found = Prediction(probabilities, classes.shape, probabilities[:0]).instances()
    assert found[0].tolist() == [0, 0, *[1] * 5, *[2] * 5, 0, 0]


def test_a_second_piece_stays_if_it_is_as_sure_and_no_speck():
    chance = np.array([[0.99] * 10 + [0] + [0.97] * 8 + [0] + [0.6] * 8 + [0, 0.99]], np.float32)
    prediction = Prediction(np.stack([1 - chance, chance]), chance.shape, chance[:0])
    assert np.array_equal(prediction.labels([1], [True])[0, :28], chance[0, :28] > 0.9)
    assert not prediction.labels([1], [True])[0, -1]


def test_what_is_to_be_ignored_is_unknown_and_not_learnt():
    image, labels = generated_cases(1)[0]
    labels[:, :20] = 9
    solver = prepare_training([(image, labels)], names={1: "wall", 2: "cavity", 9: "ignore"})
    assert solver.dataset.labels == (1, 2)
    assert (solver.dataset.examples[0].target[:, :20] == UNKNOWN).all()


def test_training_further_is_scored_afresh(kidneys):
    cases = paired_organs(6)
    for _, labels in cases:
        labels[:3, :6, :6] = 9
    further = core.train_segmenter(cases, steps=2, start=kidneys)
    assert Score.mean(further.scores).no_gesture < 0.7 < Score.mean(kidneys.scores).no_gesture
    assert not core.train_segmenter(cases, steps=2, start=further).scores


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([], "No case has an outline"),
        ([(np.zeros((4, 4)), np.ones((4, 4)))], "Case 1 must be a pair"),
        ([(core.Image(np.eye(4)), np.ones((5, 4)))], "Case 1: The labels have shape"),
        ([*generated_cases(1), *paired_organs(1)], "Case 2.*3D"),
    ],
)
def test_cases_that_cannot_be_used_are_refused(cases, cause):
    with pytest.raises(core.InputError, match=cause):
        core.train_segmenter(cases, steps=1)


def test_commands_and_recipes_use_it(kidneys, unseen, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path / "study", paired_organs(3), masks=2, names=NAMES)
    assert main(["train-segmenter", "study", "--steps", "2", "--out", "new.segmenter"]) == 0
    assert "plain auto" in capsys.readouterr().out
    assert core.open_segmenter("new.segmenter").table.names == NAMES
    case = "study/images/case2.nii.gz"
    assert main(["propose", case, "--segmenter", "new.segmenter", "--out", "a.nrrd"]) == 1
    assert "need care" in capsys.readouterr().err
    kidneys.save("k.segmenter")
    assert main(["propose", case, "--segmenter", "k.segmenter", "--out", "a.nrrd"]) == 0
    image = core.open_image(case)
    assert np.array_equal(core.open_labels("a.nrrd", like=image), kidneys.predict(image))
    recipe = {"format": "contourlab-recipe", "version": 2, "segmenter": "k.segmenter"}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    assert not core.run_batch("recipe.json", case, "out", jobs=1).failed
    (written,) = (tmp_path / "out" / "labels").glob("*.nii.gz")
    assert np.array_equal(core.open_labels(written, like=image), kidneys.predict(image))
    assert "left kidney" in next((tmp_path / "out").glob("measure*.csv")).read_text()


def test_a_batch_marks_the_rows_of_doubtful_drafts(kidneys, tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    write_study(tmp_path / "study", paired_organs(1), masks=0, names=NAMES)
    replace(kidneys, scores=(Score(0.45),)).save(tmp_path / "k.segmenter")
    recipe = {"format": "contourlab-recipe", "version": 2, "segmenter": "k.segmenter"}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    outcome = core.run_batch(tmp_path / "recipe.json", tmp_path / "study", tmp_path / "out", jobs=1)
    table = core.open_table(tmp_path / "out" / "measurements.csv")
    assert not outcome.failed and len(table) == 2
    assert table["doubt"].str.contains("0.45").all()


def test_a_study_says_that_its_masks_are_unreviewed(tmp_path):
    write_study(tmp_path, paired_organs(3), masks=2, names=NAMES)
    study = core.open_study(tmp_path)
    with pytest.warns(UserWarning, match="2 masks that nobody has marked"):
        assert core.train_segmenter(study, steps=1).table.names == NAMES
    with pytest.raises(core.InputError, match="No case is finished"):
        core.train_segmenter(study, steps=1, unreviewed=False)


def test_an_inverted_scan_is_not_certain(kidneys, unseen):
    image = unseen[0]
    assert kidneys.certainty(image) > 0.8
    assert kidneys.certainty(replace(image, pixels=image.pixels.max() - image.pixels)) == 0


@pytest.mark.parametrize(
    ("dices", "fit", "advice"),
    [([], 1, "Finish another"), ([0.6], 0.62, "longer"), ([0.6], 0.9, "More finished")],
)
def test_it_says_what_would_help_most(dices, fit, advice):
    assert advice in scores.advice([Score(each) for each in dices], fit)
