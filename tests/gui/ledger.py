"""A model of what the user has outlined, against which the random walk holds the window.

It never reads the window's own idea of what is unsaved.
"""

import hashlib

from core.document.label_table import LabelTable
from core.document.relabelling import TABLE_EDIT


def pixels_of(document, label):
    mask = document.mask_of(label)
    described = repr(mask.region).encode() + mask.values.tobytes()
    return hashlib.sha256(described).hexdigest()[:8]


def state_of(document):
    objects = {
        label: (
            info.name,
            info.category,
            info.layer,
            len(info.gestures),
            pixels_of(document, label),
        )
        for label, info in document.objects.items()
    }
    return objects, document.image.spacing if objects else None


def outlines_of(document, but=()):
    """Each object's pixels with its name, which for an unnamed one would only tell its number."""
    names = {n: info.name for n, info in document.objects.items() if n not in but}
    return {(pixels_of(document, n), name * (name != f"Object {n}")) for n, name in names.items()}


def labelled(document):
    """The pixels of each label, by its key."""
    labels = document.table.labels
    return {labels[n].key: pixels_of(document, n) for n in labels.keys() & document.objects.keys()}


class Ledger:
    def __init__(self):
        self.cases = {}  # what each case held after its last edit
        self.projects = {}  # what each project held when it was saved
        self.at_risk = False  # there are edits outside a case, neither saved nor given up
        self.losses = []
        self.checks = 0
        self._window = self._case = None

    def follow(self, window):
        self._window, self._case, segment = window, None, window.segment
        segment.session.edited.connect(self._note_edit)
        segment.session.document_changed.connect(self._note_document)
        segment.replaced.connect(self.note_leaving)
        window.saved.connect(self._note_saved)
        window.opened.connect(self._note_opened)

    @property
    def _document(self):
        return self._window.segment.session.document

    @property
    def _covered(self):
        return hashlib.sha256((self._document.labels != 0).tobytes()).hexdigest()[:8]

    @property
    def state(self):
        return state_of(self._document)

    def note_answer(self, question, answer):
        if answer == "Start again":
            self.cases = {name: held for name, held in self.cases.items() if name not in question}
        self.at_risk &= answer != "Discard"

    def note_chosen_path(self, path):
        self.projects.pop(path, None)

    def note_leaving(self):
        self.expect("work that was neither saved nor discarded", self.at_risk, False)
        self.at_risk, self._case = False, None

    def expect(self, what, found, expected):
        self.checks += 1
        if found != expected:
            self.losses.append(f"Lost {what}: {found} in place of {expected}")

    def _note_edit(self, change):
        if self._window.segment.session.is_practice and "outlining" in change.attributes:
            return
        if case := self._window.segment.case:
            # The table is the study's, and a change to it alone is no work on this case.
            if case.name in self.cases or change.title != TABLE_EDIT:
                self.cases[case.name] = (
                    self._document.table,
                    self.state,
                    self._covered,
                    labelled(self._document),
                )
        elif change.objects_after or change.attributes.keys() != {"outlining"}:
            self.at_risk = True

    def _note_document(self):
        case = self._window.segment.case
        if case and case.name != self._case:
            self._case = case.name
            if case.name in self.cases:
                table, state, covered, labels = self.cases[case.name]
                self.expect(f"pixels of {case.name}", self._covered, covered)
                listed = {label.key for label in self._document.table.labels.values()}
                kept = {key: pixels for key, pixels in labels.items() if key in listed}
                self.expect(
                    f"labels of {case.name}",
                    labelled(self._document) | kept,
                    labelled(self._document),
                )
                if table == self._document.table == LabelTable():  # else numbers may follow it
                    self.expect(f"the case {case.name}", self.state, state)

    def _note_saved(self, path):
        self.projects[path], self.at_risk = self.state, False

    def _note_opened(self, path):
        if path in self.projects:
            self.expect(f"the project {path.name}", self.state, self.projects[path])
