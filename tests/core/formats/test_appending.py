"""A save writes only what has changed, and one that is cut off loses nothing."""

import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import core
from core.document.document import Document
from core.document.stored import document_to_tree
from core.formats.native import project
from core.formats.native.project import StoredProject, open_document, save_project
from core.imaging.boxes import Patch


def save(path, document):
    save_project(path, StoredProject({"segment": {"document": document_to_tree(document)}}))
    return path.read_bytes()


def stroke(document):
    document.add_objects("Brush", Patch((len(document.objects), 9, 9), np.ones((1, 5, 5), int)))


@pytest.fixture
def saved(tmp_path):
    """A document as it was opened again, with its file."""
    document = Document(core.Image(np.random.default_rng(0).integers(0, 256, (70, 256, 256), "u1")))
    document.add_objects("Add", Patch((40, 0, 0), np.ones((30, 256, 256), int)))
    save(path := tmp_path / "a.contourlab", document)
    return open_document(path), path


def test_a_stroke_adds_a_few_kilobytes_and_what_it_replaces_is_wiped(saved):
    document, path = saved
    for name in ("first", "second", "third"):
        before, index = path.stat(), zipfile.ZipFile(path).getinfo("project.json")
        stroke(document)
        document.edit("Rename", objects={1: replace(document.objects[1], name=name)})
        data = save(path, document)
        assert path.stat().st_ino == before.st_ino
        assert 0 < len(data) - before.st_size < 5000
        assert not any(data[index.header_offset + 42 :][: index.compress_size])
        assert zipfile.ZipFile(path).testzip() is None
        opened = open_document(path)
        assert opened.objects == document.objects
        np.testing.assert_array_equal(opened.labels, document.labels)
        np.testing.assert_array_equal(opened.image.pixels, document.image.pixels)


def test_a_save_that_is_cut_off_anywhere_leaves_the_one_before(saved):
    document, path = saved
    before = path.read_bytes()
    stroke(document)
    tail = save(path, document)[len(before) :]
    for added in (tail[:1], tail[:700], tail[:-1], tail[:300] + bytes(100_000)):
        path.write_bytes(before + added)
        opened = open_document(path)
        assert list(opened.objects) == [1]
    stroke(opened)
    save(path, opened)
    assert list(open_document(path).objects) == [1, 2]


def test_a_full_disk_and_a_linked_backup_stay_as_they_were(saved, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    document, path = saved
    before = path.read_bytes()
    stroke(document)
    with monkeypatch.context() as patch, pytest.raises(core.InputError, match="No space"):
        patch.setattr(project, "write_array", fail)
        save(path, document)
    assert path.read_bytes() == before
    document = open_document(path)
    os.link(path, backup := path.with_name("backup"))
    stroke(document)
    assert save(path, document) != backup.read_bytes() == before
