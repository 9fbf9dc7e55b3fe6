"""CZI, ND2, LIF and OME-Zarr. No library writes ND2 or LIF, so those are tried on the samples."""

import json
import struct

import numpy as np
import pytest
import zarr

import core
from core.formats.images.reading import ChoiceNeeded
from core.formats.native.recipe import read_recipe
from tests.support.batches import run_in_process
from tests.support.phantoms import ball
from tests.support.slides import write_zarr


def noise(*shape, dtype="u2"):
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape, dtype)


@pytest.fixture
def czi():
    return pytest.importorskip("pylibCZIrw.czi", reason="Zeiss's writer is not installed")


@pytest.mark.parametrize(
    "packing", ["uncompressed:", "zstd0:ExplicitLevel=1", "zstd1:PreProcess=HiLoByteUnpack"]
)
def test_a_czi_has_scenes_of_tiles(czi, tmp_path, packing):
    pixels = noise(2, 3, 20, 60, 2)
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=packing) as file:
        for scene, z, channel, left in np.ndindex(2, 3, 2, 2):
            tile = pixels[scene, z, :, 30 * left : 30 * left + 30, [channel]].transpose(1, 2, 0)
            place = (500 * scene - 100 + 30 * left, 7)
            file.write(np.ascontiguousarray(tile), place, {"Z": z, "C": channel}, scene=scene)
        scales = {"scale_x": 2e-7, "scale_y": 3e-7, "scale_z": 1e-6}
        file.write_metadata(channel_names={0: "gH2AX", 1: "53BP1"}, **scales)
    with pytest.raises(ChoiceNeeded, match="2 series"):
        core.open_image(tmp_path / "a.czi")
    image = core.open_image(tmp_path / "a.czi", series=1)
    np.testing.assert_array_equal(image.pixels, pixels[1])
    assert (image.spacing, image.unit) == ((1, 0.3, 0.2), "µm")
    assert image.channel_names == ("gH2AX", "53BP1")
    part = core.open_image(tmp_path / "a.czi", series=0, region=((5, 25), (15, 40)))
    np.testing.assert_array_equal(part.pixels, pixels[0, :, 5:15, 25:40])


@pytest.mark.parametrize("packing", ["uncompressed:", "zstd1:ExplicitLevel=1"])
def test_a_colour_czi_is_red_green_and_blue(czi, tmp_path, packing):
    pixels = noise(20, 30, 3, dtype="u1")
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=packing) as file:
        file.write(np.ascontiguousarray(pixels[..., ::-1]))
    image = core.open_image(tmp_path / "a.czi")
    np.testing.assert_array_equal(image.pixels, pixels)
    assert image.rgb
    assert not image.calibrated


def test_a_czi_pyramid_is_read_by_levels(czi, tmp_path):
    path, pixels = tmp_path / "a.czi", noise(132, 140, 1)
    with czi.create_czi(str(path)) as file:
        file.write(pixels, (10, 20))
        file.write(np.ascontiguousarray(pixels[::2, ::2]), (10, 20))
    # The writer makes no pyramid, so the small tile is told that it spans the large one.
    stored = path.read_bytes()
    for axis, start, size in ((b"X", 10, 70), (b"Y", 20, 66)):
        old, new = (struct.pack("<4siifi", axis, start, n * size, 0, size) for n in (1, 2))
        stored = stored.replace(old, new)
    path.write_bytes(stored)
    np.testing.assert_array_equal(core.open_image(path).pixels, pixels[..., 0])
    part = core.open_image(path, region=((20, 40), (132, 100)), level=1)
    np.testing.assert_array_equal(part.pixels, pixels[20::2, 40:100:2, 0])


@pytest.mark.parametrize("version", [2, 3])
def test_an_ome_zarr_film_has_its_sizes_channels_and_levels(tmp_path, version):
    pixels = noise(4, 2, 41, 50)
    channels = [{"label": "Nanog", "color": "00FF00"}, {"label": "pERK", "color": "FF00FF"}]
    levels, omero = [pixels, pixels[..., ::2, ::2]], {"channels": channels}
    path = write_zarr(tmp_path / "a.zarr", levels, "tcyx", (5, 1, 0.4, 0.4), version, omero=omero)
    image, coarse = core.open_image(path), core.open_image(path, level=1, time=2)
    np.testing.assert_array_equal(image.pixels, np.moveaxis(pixels, 1, -1))
    assert (image.frames, image.interval, image.spacing[1:]) == (True, 300, (0.4, 0.4))
    assert (image.channel_names, image.tones.colours) == (("Nanog", "pERK"), ("#00ff00", "#ff00ff"))
    np.testing.assert_array_equal(coarse.pixels, np.moveaxis(levels[1][2], 0, -1))
    assert coarse.spacing == (0.8, 0.8)


def test_a_plate_has_a_series_for_each_field(tmp_path):
    plate = zarr.open_group(tmp_path / "p.zarr", mode="w", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for number, well in enumerate(("A/1", "B/2")):
        plate.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        write_zarr(tmp_path / "p.zarr" / well / "0", [np.full((8, 9), number)], "yx", (1, 1))
    assert [one.name for one in core.list_series(tmp_path / "p.zarr")] == ["A/1/0", "B/2/0"]
    assert core.open_image(tmp_path / "p.zarr", series=1).pixels.min() == 1


def test_zarrs_are_cases_of_a_study_and_a_batch(tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    for name, radius in (("a", 10), ("b", 14)):
        pixels = ball((48, 48), (24, 24), radius) * np.uint8(200)
        write_zarr(tmp_path / "in" / f"{name}.ome.zarr", [pixels], "yx", (0.5, 0.5))
    assert list(core.open_study(tmp_path / "in").titles.values()) == ["a", "b"]
    seeds = [{"kind": "click", "points": [[24, 24]]}]
    recipe = {"format": "contourlab-recipe", "version": 3, "method": "chan-vese", "seeds": seeds}
    for inputs, out in (([tmp_path / "in"], "all"), (sorted((tmp_path / "in").iterdir()), "each")):
        core.run_batch(read_recipe(recipe), inputs, tmp_path / out, jobs=1)
        table = core.open_table(tmp_path / out / "measurements.csv")
        assert table["image"].tolist() == ["a.ome.zarr", "b.ome.zarr"]
        assert table["area (µm²)"].tolist() == pytest.approx([np.pi * 25, np.pi * 49], rel=0.05)


@pytest.mark.parametrize(
    ("name", "words"), [("a.oir", "Olympus.*bfconvert"), ("a.vsi", "cellSens.*QuPath")]
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, words):
    (tmp_path / name).write_bytes(b"II*\0" + bytes(200))
    with pytest.raises(core.InputError, match=words):
        core.open_image(tmp_path / name)


def test_the_samples_open_as_their_own_libraries_read_them(shared_data):
    import czifile
    import liffile
    import nd2
    import tifffile

    def check(name, pixels, spacing, **choices):
        image = core.open_image(folder / name, **choices)
        np.testing.assert_array_equal(image.pixels, pixels)
        assert (image.spacing, image.unit) == (pytest.approx(spacing, rel=1e-4), "µm")
        return image

    folder = shared_data / "microscopes"
    stored = czifile.imread(str(folder / "CD_t3_c2_z5.czi")).squeeze()
    image = check(
        "CD_t3_c2_z5.czi", np.moveaxis(stored[1], 0, -1), (0.32, 0.090577, 0.090577), time=1
    )
    assert (image.channel_names[0], image.tones.colours[0]) == ("LED555", "#ff7e00")
    stored = nd2.imread(folder / "cluster.nd2")
    image = check("cluster.nd2", np.moveaxis(stored[2], 1, -1), (0.5, 0.16781, 0.16781), time=2)
    assert (image.channel_names[0], image.tones.colours[0]) == ("5-FAM/pH 9.0", "#78e90f")
    stored = [liffile.imread(folder / "xz.lif", n) for n in range(2)]
    image = check("xz.lif", np.moveaxis(stored[0], 1, -1), (0.14028,) * 3, series=0)
    assert (image.channel_names, image.interval) == (("FITC", "TRITC"), pytest.approx(0.53))
    check("xz.lif", stored[1].transpose(2, 0, 3, 1), (0.14028, 0.22906, 0.14028), series=1)
    check("image-02.zarr", zarr.open(folder / "image-02.zarr" / "0", mode="r")[:], (1, 1))
    check("cmu1.svs", tifffile.imread(folder / "cmu1.svs"), (0.499, 0.499))


@pytest.mark.parametrize("name", ["CD_t3_c2_z5.czi", "cluster.nd2", "xz.lif", "cmu1.svs"])
def test_a_sample_that_is_cut_short_is_refused(shared_data, tmp_path, name):
    whole = (shared_data / "microscopes" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(core.InputError, match=f"Cannot open {name}"):
        found = core.list_series(tmp_path / name)
        core.open_image(tmp_path / name, series=len(found) - 1, time=found[-1].times - 1)


@pytest.mark.parametrize(
    "packing",
    [
        {"filters": [{"id": "pickle"}]},
        {"compressor": {"id": "pickle"}},
        {"dtype": "|O", "fill_value": None, "filters": [{"id": "vlen-bytes"}, {"id": "pickle"}]},
    ],
)
@pytest.mark.parametrize("level", ["0", "1"])
def test_a_zarr_that_names_pickle_is_refused_unread(tmp_path, monkeypatch, packing, level):
    path = write_zarr(tmp_path / "a.zarr", [noise(20, 20), noise(10, 10)], "yx", (1, 1))
    header = path / level / ".zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | packing))
    monkeypatch.setattr("numcodecs.Pickle.decode", lambda *_: pytest.fail("It was decoded."))
    with pytest.raises(core.InputError, match="Python pickles"):
        core.open_image(path, level=int(level))


@pytest.mark.parametrize(
    ("choices", "series", "film"),
    [
        ({}, "press Each as a case", "3 time points, and the recipe names none. Open the one"),
        ({"series": 1, "time": 2}, "from its only time point", "from its only series"),
        ({"series": 5, "time": 5}, "number 5 is not among them", "number 5 is not among them"),
    ],
)
def test_a_batch_chooses_only_where_a_file_has_several(
    tmp_path, monkeypatch, choices, series, film
):
    run_in_process(monkeypatch)
    (folder := tmp_path / "in").mkdir()
    write_zarr(folder / "a.zarr", [noise(4, 20, 20)], "zyx", (1, 1, 1))
    write_zarr(folder / "b.zarr", [noise(2, 4, 20, 20)], "pzyx", (1, 1, 1, 1))
    write_zarr(folder / "c.zarr", [noise(3, 4, 20, 20)], "tzyx", (1, 1, 1, 1))
    seeds = [{"kind": "mask", "mask": ball((4, 20, 20), (2, 9, 9), 3).tolist(), "refine": False}]
    recipe = read_recipe({"format": "contourlab-recipe", "version": 3, "seeds": seeds, **choices})
    core.run_batch(recipe, [folder], tmp_path / "out", jobs=1)
    a, b, c = (tmp_path / "out" / "report.txt").read_text().splitlines()[:3]
    assert "1 object" in a
    assert series in b
    assert film in c
