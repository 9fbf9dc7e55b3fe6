import json
import os
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

import core
from core.document.document import Document
from core.document.stored import document_to_tree
from core.formats.native.project import StoredProject, open_document, save_project
from core.imaging.boxes import Patch
from tests.conftest import ROOT

_SAVE_FOR_EVER = """
import itertools, sys
from tests.core.formats.test_project import project_of, save_project
for number in itertools.count(1):
    save_project(sys.argv[1], project_of(number, 1500))
    print(flush=True)
"""


def project_of(number, size=40):
    pixels = np.random.default_rng(number).random((size, size), np.float32)
    document = Document(core.Image(pixels, (0.5, 0.25), unit="µm"))
    document.add_objects("Accept", Patch((3, 4), np.ones((number, 5), np.uint8)))
    return StoredProject({"segment": {"document": document_to_tree(document)}})


def test_a_kill_during_a_save_leaves_a_whole_project(tmp_path):
    path = tmp_path / "a.contourlab"
    command = [sys.executable, "-c", _SAVE_FOR_EVER, path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        while child.poll() is None and not list(tmp_path.glob(".*partial*")):
            time.sleep(0.0005)
        child.kill()
    document = open_document(path)
    number = np.count_nonzero(document.labels) // 5
    expected = project_of(number, 1500).workspaces["segment"]["document"]["image"]["pixels"]
    np.testing.assert_array_equal(document.image.pixels, expected)


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(28, "No space left on device")

    save_project(tmp_path / "a.contourlab", project_of(1))
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(core.InputError, match="No space left"):
        save_project(tmp_path / "a.contourlab", project_of(2))
    assert np.count_nonzero(open_document(tmp_path / "a.contourlab").labels) == 5
    assert len(list(tmp_path.iterdir())) == 1


def test_damaged_newer_and_huge_projects_are_refused(tmp_path):
    path = tmp_path / "a.contourlab"
    save_project(path, project_of(1))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(core.InputError, match="damaged"):
        open_document(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("project.json", json.dumps({"format": "contourlab-project", "version": 9}))
    with pytest.raises(core.InputError, match="newer ContourLab"):
        open_document(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("project.json", "{}")
        archive.writestr("arrays/0.npy", "")
        archive.getinfo("arrays/0.npy").file_size = 2**31
    with pytest.raises(core.InputError, match="would unpack to"):
        open_document(path)


def test_the_model_of_version_1_still_predicts():
    from core.learning.datasets import DATASETS

    model = core.open_model(ROOT / "tests" / "fixtures" / "model-1.json")
    table = DATASETS["house-prices"].make().head(3)
    expected = json.loads((ROOT / "tests" / "fixtures" / "model-1-predictions.json").read_text())
    np.testing.assert_allclose(model.predict(table), expected)
