"""A seeded random walk through the window: `python -m tests.gui.random_walk ACTIONS [SEED]`."""

import faulthandler
import os
import random
import shutil
import sys
import tempfile
import threading
import traceback
from collections import Counter, deque
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, Qt, QThread, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QMenu,
    QPushButton,
    QTabBar,
    QWidget,
)

import core
from core.home import home_folder
from core.sessions.pairing import Case
from gui.shell import dialogs
from gui.shell.app import collect_garbage_on_this_thread, load_the_rest, open_window
from gui.shell.workspace import Workspace
from gui.train.from_cases import DURATIONS
from tests.gui.ledger import Ledger, outlines_of
from tests.gui.user import LEFT, PLAIN, RIGHT, SHIFT, User

_CONTROLS = (QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox)
_KEYS = ("Return", "Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Space", ".", ",", "B", "C", "Esc")
_HANG_SECONDS = 600


def write_inputs(folder):
    import tifffile

    rng = np.random.default_rng(0)
    z, y, x = np.ogrid[-8:8, :48, :64]
    balls = np.sqrt((2 * z) ** 2 + (y - 24) ** 2 + (x % 32 - 16) ** 2) < 11
    volume = (balls * 150 + rng.uniform(0, 60, balls.shape)).astype(np.uint8)
    holed = np.where(rng.random((48, 64)) < 0.02, np.nan, volume[8]).astype(np.float32)
    tifffile.imwrite(folder / "volume.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(folder / "colour.tif", np.stack([volume[8], volume[6], volume[3]], axis=-1))
    tifffile.imwrite(folder / "holed.tif", holed)
    tifffile.imwrite(folder / "thin.tif", volume[8, 24:26])
    (folder / "cases").mkdir()
    for index in (6, 7, 8):
        tifffile.imwrite(folder / "cases" / f"{index}.tif", volume[index])
    core.save_labels(folder / "cases" / "8_mask.png", balls[8] * (1 + (x[0] > 32)))
    core.save_label_table(
        folder / "cases" / "labels.txt", core.LabelTable.of({1: "left", 2: "right"})
    )
    core.save_labels(folder / "mask.png", balls[8])
    (folder / "broken.png").write_bytes((folder / "mask.png").read_bytes()[:60])
    rows = [f"{a:.2f};{b:.2f};{'yes' if a > b else 'no'}" for a, b in rng.random((40, 2))]
    (folder / "table.csv").write_text("\n".join(["a;b;answer", *rows]))


class Walk:
    def __init__(self, folder, seed, only_keeping=False):
        self.ledger = Ledger()
        self._only_keeping = only_keeping
        self.random = random.Random(seed)
        self.folder = folder
        self.done = Counter()
        self.recent = deque(maxlen=12)
        self.window = None
        write_inputs(folder)

    def take(self, count, between=lambda: None):
        replies = {
            "ask": self._some_answer,
            "ask_to_open": lambda _, ways: (self._some_file(), self.random.choice(["", "", *ways])),
            "ask_open_path": lambda *_: self._some_file(),
            "ask_folder": lambda *_: self.folder / "all",
            "ask_save_path": self._some_new_path,
        }
        dismisser = QTimer(interval=20)
        dismisser.timeout.connect(self._answer_dialog)
        dismisser.start()
        moves = {
            self._command: 25,
            self._gesture: 22,
            self._control: 22,
            self._key: 15,
            self._wait: 12,
            self._open: 2,
        }
        keeping = {
            self._outline: 6,
            self._correct: 4,
            self._change_table: 3,
            self._change_layer: 1,
            self._export: 3,
            self._save: 2,
            self._change_case: 5,
            self._open_saved: 1,
            self._quit: 0.4,
            self._crash: 0.3,
        }
        moves = keeping if self._only_keeping else moves | keeping
        with patch.multiple(dialogs, **replies), patch.dict(DURATIONS, dict.fromkeys(DURATIONS, 1)):
            self._reopen()
            try:
                for move in self.random.choices(list(moves), list(moves.values()), k=count):
                    self.done[move.__name__] += 1
                    move()
                    QApplication.processEvents()
                    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
                    self._check_document()
                    assert not self.ledger.losses, (self.ledger.losses, list(self.recent))
                    between()
            finally:
                self._close()
                dismisser.stop()

    def _some_file(self):
        return self.random.choice(sorted(self.folder.glob("[!.]*.*")))

    def _some_new_path(self, parent, title, kinds, name):
        ending = self.random.choice(list(kinds.values()))[0]
        path = self.folder / f"saved{self.random.randrange(2)}{ending}"
        self.ledger.note_chosen_path(path)
        return path

    def _some_answer(self, parent, question, answers):
        answer = "Recover" if "Recover" in answers else self.random.choice(answers)
        self.recent.append(f"{question} {answer}")
        self.ledger.note_answer(question, answer)
        return answer

    def _settle(self):
        for workspace in self.window.workspaces.values():
            workspace.player.pause()
        User(self.window).settle()

    def _in_segment(self, text):
        self.recent.append(text)
        self.window.show_workspace("segment")
        for entry in self.window.menus.shown():
            if entry.action.text() == text:
                entry.action.trigger()

    def _outline(self):
        self._in_segment("Brush")
        self._gesture()

    def _correct(self):
        """A gesture on an old object, or a new one, changes no other, but for what it wins back."""
        self._in_segment(self.random.choice(["Box", "Click", "Freehand outline"]))
        self._settle()
        session = self.window.segment.session
        document = session.document
        session.finish()
        session.select(self.random.sample(sorted(document.objects), min(len(document.objects), 1)))
        before = {
            label: outlines_of(document, document.objects.keys() - {label})
            for label in document.objects
        }
        self._gesture([self.window.segment.canvas.active])
        self._settle()
        run = document.outlining
        others = set().union(*(before[n] for n in before.keys() - {*run.held, *run.rivals}))
        self.ledger.expect("outlines beside a gesture", others - outlines_of(document), set())

    def _change_table(self):
        """Whatever happens to the labels' numbers, each outline keeps its pixels and its name."""
        self._in_segment("Select")
        self._settle()
        session, case = self.window.segment.session, self.window.segment.case
        table, before = session.document.table, outlines_of(session.document)
        number = self.random.choice([*table.labels, 0])
        what = self.random.choice(["renumber", "renumber", "remove", "save"]) if number else "add"
        self.recent.append(f"{what} label {number}")
        if what == "save" and case:
            masked = self._masked_outlines(case.study)
            core.save_label_table(case.study.path / "labels.txt", table)
            self.ledger.expect(
                "a mask's names", self._masked_outlines(core.open_study(case.study.path)), masked
            )
        elif what == "renumber":
            session.set_table(table.renumbered(number, self.random.randint(1, 5)))
        else:
            session.set_table(table.without(number) if number else table.with_new())
        self._settle()
        # An object that a mask gave only a number takes the name of a label that gets that number.
        after = outlines_of(session.document)
        self.ledger.expect("names", {pair for pair in before if pair[1]} - after, set())
        self.ledger.expect("pixels", *({pixels for pixels, _ in each} for each in (after, before)))
        session.choose_label(self.random.choice([*session.document.table.labels, 0]))

    def _masked_outlines(self, study):
        """None once the walk has paired that case with other files."""
        if study.cases.get("8.tif") != Case(("8.tif",), "8_mask.png"):
            return None
        document = study.begin("8.tif")
        study.add_mask("8.tif", document)
        return outlines_of(document)

    def _change_layer(self):
        self.recent.append("another layer")
        session = self.window.segment.session
        session.choose_layer(self.random.randint(0, session.document.layer_count))

    def _export(self):
        self._in_segment("Labels…")
        self._settle()

    def _save(self):
        self._in_segment("Save project")

    def _change_case(self):
        if self.window.segment.case is None:
            self.recent.append("open the cases")
            self.window.open_path(self.folder / "cases")
        else:
            self._in_segment(self.random.choice(["Next case", "Previous case"]))
        if self.random.random() < 0.7:
            self._settle()

    def _open_saved(self):
        if saved := sorted(self.folder.glob("saved*.contourlab")):
            self.recent.append("open a project")
            self.window.open_path(self.random.choice(saved))

    def _quit(self):
        self.recent.append("quit")
        if self.window.close():
            self.ledger.note_leaving()
            self._reopen()

    def _crash(self):
        """All that survives is the last autosave."""
        self.recent.append("crash")
        autosave, ledger = self.window.features["gui.project"].autosave, self.ledger
        self._settle()
        autosave.write_if_due()
        self._settle()
        case, state, at_risk = self.window.segment.case, ledger.state, ledger.at_risk
        if has_autosave := bool(autosave.folder.notes()):
            name = f"crash{self.done['_crash']}"
            shutil.copytree(autosave.folder.path, autosave.folder.path.with_name(name))
        ledger.at_risk = False
        self._reopen()
        self._settle()
        if has_autosave or at_risk:
            ledger.expect("work in a crash", ledger.state, state)
            found = self.window.segment.case
            ledger.expect("the case in a crash", found and found.name, case and case.name)
            ledger.at_risk = at_risk

    def _answer_dialog(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        for dialog in QApplication.topLevelWidgets():
            if isinstance(dialog, QDialog) and dialog.isVisible():
                buttons = [b for b in dialog.findChildren(QPushButton) if b.isEnabled()]
                # A batch starts processes of its own, and has tests of its own.
                clicks = [b.click for b in buttons if b.text() != "Run"]
                self.random.choice([*clicks, dialog.reject])()

    def _command(self):
        actions = [entry.action for entry in self.window.menus.shown()]
        usable = [a for a in actions if a.isEnabled() and a.isVisible() and a.text() != "Quit"]
        action = self.random.choice([a for a in usable if not isinstance(a.parent(), QMenu)])
        self.recent.append(action.text())
        action.trigger()

    def _visible(self, kinds):
        found = self.window.findChildren(QWidget)
        return [w for w in found if isinstance(w, kinds) and w.isVisible() and w.isEnabled()]

    def _somewhere(self, widget):
        across, down = (self.random.betavariate(2, 2) for _ in range(2))
        return QPoint(int(across * widget.width()), int(down * widget.height()))

    def _gesture(self, views=None):
        views = views or self._visible(pg.GraphicsView)
        if not views:
            return
        areas = [view.width() * view.height() + 1 for view in views]
        surface = self.random.choices(views, areas)[0].viewport()
        path = [self._somewhere(surface) for _ in range(self.random.choice([1, 2, 2, 5]))]
        button, keys = self.random.choice([(LEFT, PLAIN)] * 5 + [(RIGHT, PLAIN), (LEFT, SHIFT)])
        self.recent.append(f"drag through {[spot.toTuple() for spot in path]}")
        QTest.mousePress(surface, button, keys, path[0])
        for spot in path[1:]:
            QTest.mouseMove(surface, spot)
        QTest.mouseRelease(surface, button, keys, path[-1])

    def _control(self):
        control = self.random.choice(self._visible((*_CONTROLS, QTabBar)))
        self.recent.append(f"{type(control).__name__} {control.toolTip()[:60]}")
        if isinstance(control, QComboBox | QAbstractSpinBox | QAbstractSlider):
            key = self.random.choice([Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp])
            QTest.keyClick(control, key)
        else:
            surface = control.viewport() if isinstance(control, QAbstractItemView) else control
            QTest.mouseClick(surface, LEFT, PLAIN, self._somewhere(surface))

    def _key(self):
        self.recent.append(self.random.choice(_KEYS))
        User(self.window).key(self.recent[-1])

    def _wait(self):
        QTest.qWait(self.random.choice([5, 30, 150]))

    def _open(self):
        path = self._some_file()
        self.recent.append(f"open {path.name}")
        self.window.open_path(path)

    def _reopen(self):
        self.recent.append("new window")
        self._close()
        self.window = open_window()
        load_the_rest(self.window)
        self.ledger.follow(self.window)
        self.window.resize(1366, 740)
        self.window.activateWindow()

    def _close(self):
        if self.window is None:
            return
        window, self.window = self.window, None
        window.shut_down()
        threads = [*window.findChildren(QThread), *window.jobs.running]
        threads += [workspace.player._worker for workspace in window.findChildren(Workspace)]
        assert not any(thread.isRunning() for thread in threads)
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _check_document(self):
        document = self.window.segment.session.document
        listed = document.by_layer(document.objects)
        for layer in range(document.layer_count + 1):
            sizes = np.bincount(document.layer(layer).ravel())
            assert set(np.flatnonzero(sizes)) - {0} == set(listed.get(layer, ())), list(self.recent)
            for label in listed.get(layer, ()):
                assert document.mask_of(label).values.sum() == sizes[label], list(self.recent)


def walk_and_report(count, seed):
    app = QApplication([])
    collect_garbage_on_this_thread(app)
    failures = Counter()
    walk = Walk(Path(tempfile.mkdtemp()), seed)

    def note(error):
        trace = "".join(traceback.format_exception(error))
        failures[trace] += 1
        if failures[trace] == 1:
            print(f"After {list(walk.recent)}:\n{trace}", flush=True)
        return "Something went wrong."

    sys.excepthook = lambda kind, error, trace: note(error)
    with patch("gui.shell.shell.describe_failure", note):
        walk.take(count, lambda: faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True))
    faulthandler.cancel_dump_traceback_later()
    left = [t.name for t in threading.enumerate() if not t.daemon][1:]
    print(f"{dict(walk.done)}: {failures.total()} failures, and threads left: {left}")
    return bool(failures or left or (home_folder() / "errors.log").exists())


if __name__ == "__main__":
    faulthandler.enable()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["CONTOURLAB_HOME"] = tempfile.mkdtemp()
    sys.exit(walk_and_report(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
