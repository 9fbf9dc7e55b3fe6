"""Jobs see the document as it was, and only a current job answers."""

import threading

import numpy as np
import pytest

import core
from core.document.document import Document
from core.errors import InputError
from core.imaging.boxes import Patch


def square(document, corner):
    document.add_objects("Accept", Patch((corner, corner), np.ones((5, 5), np.uint8)))


@pytest.mark.parametrize("meanwhile", ["nothing", "edit", "open", "newer job"])
def test_only_a_current_job_answers(user, meanwhile):
    jobs, gate, seen, answers = user.window.jobs, threading.Event(), [], []
    square(user.session.document, 0)

    def work(snapshot, progress):
        gate.wait()
        seen.append(np.count_nonzero(snapshot.labels))
        return "first"

    jobs.on_document("Counting", user.session, work, answers.append, key="count")
    if meanwhile == "edit":
        square(user.session.document, 3)
    elif meanwhile == "open":
        user.segment.set_document(Document(core.Image(np.eye(9))), "other")
    elif meanwhile == "newer job":
        jobs.latest("count", "", lambda _: "second", answers.append)
    gate.set()
    user.settle()
    assert seen == [25]
    assert answers == {"nothing": ["first"], "newer job": ["second"]}.get(meanwhile, [])
    assert ("objects changed" in user.window.banner.message) == (meanwhile == "edit")


def test_a_cancelled_job_shows_no_error(user):
    gate = threading.Event()

    def work(progress):
        gate.wait()
        raise InputError("Too late.")

    user.window.jobs.start("Reading", work).cancel()
    gate.set()
    user.settle()
    assert not user.window.banner.message


def test_a_large_object_is_cut_in_the_background(user):
    user.show(core.Image(np.zeros((40, 100, 100), np.uint8)))
    document = user.session.document
    document.add_objects("Accept", Patch((0, 5, 5), np.ones((40, 90, 90), np.uint8)))
    user.key("K")
    user.drag([(30, 1), (30, 98)])
    assert len(document.objects) == 1
    user.settle()
    assert len(document.objects) == 2
