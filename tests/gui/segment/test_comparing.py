import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import core
from gui.segment.assist.label_scores import LabelScores
from gui.segment.assist.study_scores import StudyScores


def rows(listing, columns):
    items = listing.findItems("", Qt.MatchFlag.MatchContains)
    return [[item.text(column) for column in columns] for item in items]


def test_swapped_labels_show_for_the_case_and_for_the_study(user, window, answers, tmp_path):
    truth = np.zeros((40, 60), np.uint8)
    truth[10:30, 5:25], truth[10:30, 35:55] = 1, 2
    for folder in ("study/images", "study/masks", "reader"):
        (tmp_path / folder).mkdir(parents=True)
    for case, second in (("a", (3 - truth) % 3), ("b", truth)):
        for folder, values in (
            ("study/images", truth * 90),
            ("study/masks", truth),
            ("reader", second),
        ):
            core.save_labels(tmp_path / folder / f"{case}.png", values)
    window.open_path(tmp_path / "study")
    user.settle()
    answers.append(tmp_path / "reader/a.png")
    user.command("Compare with a reference…")
    user.settle()
    scores = window.findChild(LabelScores)
    assert rows(scores, (0, 1)) == [["1", "0.000"], ["2", "0.000"]]
    user.session.select([2])
    user.key("Delete")
    user.settle()
    assert rows(scores, (3,)) == [["30"], ["–"]]
    answers += ["A folder of masks…", tmp_path / "reader"]
    user.command("Compare the study…")
    user.settle()
    dialog = window.findChild(StudyScores)
    assert rows(dialog.tabs.widget(0), (0, 3, 4))[:2] == [["1", "0", "0.500"], ["2", "1", "0.500"]]
    dialog.tabs.setCurrentIndex(1)
    answers.append(tmp_path / "scores.csv")
    user.press(dialog.save)
    listing = dialog.tabs.widget(1)
    spot = listing.visualItemRect(listing.topLevelItem(3)).center()
    QTest.mouseClick(listing.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    QTest.mouseDClick(listing.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    user.settle()
    assert user.segment.case.name == "images/b.png"
    assert core.open_table(tmp_path / "scores.csv")["case"].tolist() == [*"aaabbb"]
