"""Regions of slides: their pixels, their place on the slide, and their life as cases."""

import json
import shutil

import numpy as np
import pytest
import roifile
import tifffile

import core
from core.batch.inputs import cases_among
from core.errors import no_progress
from core.formats.images import reading
from core.formats.images.regions import SlideRegion, folder_for, save_regions
from core.formats.native.recipe import Recipe, read_recipe
from core.sessions.study_changes import changed_image
from main import main
from tests.support.batches import run_in_process
from tests.support.slides import shrunk, tissue, write_huge_svs, write_svs

AROUND = ((240, 520), (380, 700))  # the nucleus at row 300 and column 600


@pytest.fixture
def slide(tmp_path):
    (tmp_path / "study").mkdir()
    return write_svs(tmp_path / "study" / "a.svs", tissue())


def nuclei(image):
    return (image.pixels[..., 0] < 152).astype(np.uint8)


def middle_of(geojson):
    (feature,) = json.loads(geojson.read_text())["features"]
    ring = np.array(feature["geometry"]["coordinates"][0])
    return ((ring.min(axis=0) + ring.max(axis=0)) / 2).tolist()


def test_the_label_and_the_macro_picture_are_not_offered(slide):
    assert len(core.list_series(slide)) == 1
    assert core.open_image(slide).spacing == (0.5, 0.5)
    with pytest.raises(core.InputError, match="no series 2"):
        core.open_image(slide, series=2)


@pytest.mark.parametrize(("level", "factor"), [(0, 1), (1, 4)])
def test_a_region_is_measured_and_outlined_on_its_slide(slide, tmp_path, level, factor):
    image = core.open_image(slide, region=AROUND, level=level)
    np.testing.assert_array_equal(image.pixels, shrunk(tissue()[240:380, 520:700], factor))
    labels = nuclei(image)
    row = core.measure(image, labels).iloc[0]
    assert [row["centroid x (µm)"], row["centroid y (µm)"]] == pytest.approx([299.75, 149.75])
    assert row["area (µm²)"] == pytest.approx(np.pi * 12**2, rel=0.03)
    for name in ("a.geojson", "a.zip", "a.tif"):
        core.save_labels(tmp_path / name, labels, like=image)
        np.testing.assert_array_equal(core.open_labels(tmp_path / name, like=image), labels)
    assert middle_of(tmp_path / "a.geojson") == [600, 300]
    assert "Quill" not in (tmp_path / "a.geojson").read_text()


@pytest.mark.parametrize(
    "look", [{"tile": (32, 32), "compression": "zlib"}, {"compression": "zlib"}, {}]
)
def test_a_pyramid_of_channels_is_read_by_regions(tmp_path, look):
    pixels = np.random.default_rng(0).integers(0, 4000, (2, 101, 130), "u2")
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels, subifds=1, metadata={"axes": "CYX"}, **look)
        file.write(pixels[:, ::2, ::2], subfiletype=1, **look)
    image = core.open_image(tmp_path / "a.ome.tif", region=((21, 40), (101, 90)), level=1)
    np.testing.assert_array_equal(image.pixels, np.moveaxis(pixels[:, 20::2, 40:90:2], 0, -1))
    assert core.measure(image, np.ones(image.shape, int))["area (px²)"].item() == 82 * 50


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({}, "Mark regions of it"),
        ({"region": ((0, 0), (600, 10))}, "within its 512 rows"),
        ({"region": (0, 0, 9, 9)}, "top, left"),
        ({"level": 2}, "no level 2"),
    ],
)
def test_a_large_slide_needs_a_region_that_it_has(slide, monkeypatch, choices, words):
    monkeypatch.setattr(reading, "MAX_WHOLE_SLIDE", 1000)
    with pytest.raises(core.InputError, match=words):
        core.open_image(slide, **choices)


def test_outlines_far_out_on_a_huge_slide_keep_their_place(tmp_path):
    path = write_huge_svs(tmp_path / "a.svs", 70_000)
    assert max(core.list_series(path)[0].overview(None, no_progress).shape) <= 1600
    image = core.open_image(path, region=((68_608, 40_960), (68_864, 41_216)))
    for name in ("a.geojson", "a.zip"):
        core.save_labels(tmp_path / name, nuclei(image), like=image)
        np.testing.assert_array_equal(core.open_labels(tmp_path / name, like=image), nuclei(image))
    (roi,) = roifile.roiread(tmp_path / "a.zip")
    assert roi.coordinates().mean(axis=0) == pytest.approx([41_088, 68_736], abs=1)


def test_regions_take_their_slides_place_in_a_study_that_moves(slide, tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    corners = {"region 1": AROUND, "region 2": ((40, 120), (180, 300))}
    save_regions(folder_for(slide), {n: SlideRegion(slide, 0, c, 1) for n, c in corners.items()})
    folder = shutil.move(slide.parent, tmp_path / "moved")
    study = core.open_study(folder)
    assert list(study.titles.values()) == ["a.svs regions/region 1", "a.svs regions/region 2"]
    seeds = [{"kind": "box", "points": [[8, 13], [22, 27]]}]
    recipe = {"format": "contourlab-recipe", "version": 3, "method": "chan-vese", "seeds": seeds}
    core.run_batch(read_recipe(recipe), [folder], tmp_path / "out", jobs=1)
    found = [middle_of(file) for file in sorted((tmp_path / "out").rglob("*.geojson"))]
    np.testing.assert_allclose(found, [[600, 300], [200, 100]], atol=2)
    (folder / "a.svs").unlink()
    with pytest.raises(core.InputError, match=r"its slide, a\.svs, is missing"):
        study.image(study.names[0])


def test_labels_never_replace_the_slide_of_their_region(tmp_path):
    tifffile.imwrite(slide := tmp_path / "a.tif", tissue(), tile=(64, 64))
    save_regions(folder_for(slide), {"region 1": SlideRegion(slide, 0, AROUND)})
    image = core.open_image(folder_for(slide) / "region 1.region")
    with pytest.raises(core.InputError, match="is the source image"):
        core.save_labels(slide, nuclei(image), like=image)


def test_a_command_takes_a_region(slide, tmp_path):
    part = ["--region", "240,520,380,700", "--level", "1", "--channels", "0"]
    out = tmp_path / "a.geojson"
    assert main(["threshold", str(slide), *part, "--high", "152", "--out", str(out)]) == 0
    assert middle_of(out) == [600, 300]


def test_a_pixel_size_set_by_hand_is_that_of_the_finest_level(tmp_path):
    with tifffile.TiffWriter(slide := tmp_path / "a.tif") as file:
        file.write(tissue(), tile=(64, 64), subifds=1)
        file.write(shrunk(tissue(), 4), tile=(64, 64), subfiletype=1)
    save_regions(
        folder_for(slide), {f"region {n}": SlideRegion(slide, 0, AROUND, n) for n in (0, 1)}
    )
    study = core.open_study(tmp_path)
    study.change(spacing=study.image(study.names[1]).with_spacing((2, 2)).slide_spacing, unit="µm")
    assert [study.image(name).spacing for name in study.names] == [(0.5, 0.5), (2, 2)]


def test_regions_belong_to_the_slide_that_their_folder_is_named_after(slide, tmp_path):
    def pixels(folder):
        return core.open_image(folder / "region 1.region").pixels

    regions = {"region 1": SlideRegion(slide, 0, AROUND)}
    save_regions(folder_for(slide), regions)
    own, other = pixels(folder_for(slide)), write_svs(slide.with_name("b.svs"), 255 - tissue())
    assert (pixels(shutil.copytree(folder_for(slide), folder_for(other))) == 255 - own).all()
    save_regions(folder_for(slide, tmp_path), regions)
    assert (pixels(folder_for(slide, tmp_path)) == own).all()
    write_svs(tmp_path / "a.svs", tissue())
    with pytest.raises(core.InputError, match=r"has another a\.svs"):
        save_regions(folder_for(slide, tmp_path), regions)
    renamed = slide.rename(slide.with_name("c.svs"))
    assert (pixels(folder_for(slide).rename(folder_for(renamed))) == own).all()


def test_a_folder_of_regions_is_part_of_the_nearest_study(slide, tmp_path):
    save_regions(folder_for(slide), {"region 1": SlideRegion(slide, 0, AROUND)})
    write_svs(slide.with_name("b.svs"), tissue())
    assert core.open_study(folder_for(slide)).path == slide.parent
    core.open_study(tmp_path).set_status("study/a.svs regions/region 1.region", "Done")
    assert core.open_study(folder_for(slide)).path == tmp_path
    ((_, study),) = cases_among([folder_for(slide)], Recipe(), ()).values()
    assert [*study.statuses().values()] == ["Done"]


def test_a_slide_that_ends_before_its_pages_is_cut_short(slide):
    slide.write_bytes(b"II*\0" + (5000).to_bytes(4, "little") + bytes(2000))
    with pytest.raises(core.InputError, match="damaged or cut short"):
        core.open_image(slide)


def test_a_message_on_damage_quotes_nothing_of_the_file(slide):
    with (
        pytest.raises(core.InputError, match=r"\(Can't read signature\)\.$"),
        reading.refusing(slide),
    ):
        raise ValueError(f"Can't read signature {b'Ada Quill'!r} in file")


@pytest.mark.parametrize("is_other", [False, True])
def test_another_slide_is_noticed_under_separated_stains(slide, is_other):
    save_regions(folder_for(slide), {"region 1": SlideRegion(slide, 0, AROUND)})
    study = core.open_study(slide.parent)
    saved = study.begin(name := study.names[0])
    saved.image, saved.source_stamp = core.separate_stains(saved.image), "earlier"
    write_svs(slide, 255 - tissue() if is_other else tissue())
    assert (changed_image(study, name, saved) is not None) == is_other
