"""Checks an installed ContourLab. Run it with that environment's Python, outside the checkout."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

scratch = Path(tempfile.mkdtemp())
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["CONTOURLAB_HOME"] = str(scratch)


def check_command_line() -> None:
    import core
    from core.samples import sample_path

    assert Path(core.__file__).is_relative_to(sys.prefix), core.__file__
    seeds, labels = scratch / "seeds.json", scratch / "labels.png"
    seeds.write_text(json.dumps([{"kind": "box", "points": [[14, 303], [74, 367]]}]))
    command = [Path(sys.executable).with_name("contourlab"), "segment", sample_path("coins.png")]
    subprocess.run([*command, "--seeds", seeds, "--out", labels], check=True)
    area = (core.open_labels(labels) != 0).sum()
    assert 2200 < area < 3000, f"the coin has {area} pixels"


def check_files() -> None:
    import resources

    assert Path(sys.executable).with_name("contourlab-window").is_file()
    manual = resources.FOLDER / "manual"
    assert (manual / "methods.md").is_file() and any((manual / "images").iterdir())
    assert not (manual / "scripts").exists()


def check_window() -> None:
    from PySide6.QtWidgets import QApplication

    from core.samples import SAMPLES, sample_path
    from gui.shell.app import open_window

    app = QApplication([])
    window = open_window()
    window.show_workspace("learn")
    app.processEvents()
    assert all(sample_path(name).is_file() for name in SAMPLES.values())
    assert window.segment.session.image.shape == (303, 384)
    assert not window.windowIcon().pixmap(32).isNull()
    assert not window.segment.tools["Box"].icon().pixmap(22).isNull()
    lessons = [entry for entry in window.menus.entries if entry.menu.startswith("Lessons")]
    assert len(lessons) > 20, f"{len(lessons)} lessons"
    assert not window.banner.message, window.banner.message
    window.shut_down()


check_command_line()
check_files()
check_window()
print("The installed ContourLab segments an image and opens its window.")
