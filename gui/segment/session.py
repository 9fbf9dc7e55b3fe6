"""What is being segmented: the document, the seeds, the method, and the run that they make."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from core.contours.methods import METHODS
from core.contours.runs import free_labels
from core.contours.seed_masks import check_placement
from core.contours.seeds import Seed, mask_seed
from core.contours.solver import ContourSolver, Correction
from core.document.accept import acceptance
from core.document.display import automatic_display
from core.document.document import Change, Document
from core.document.label_table import LabelTable
from core.document.paint_over import AUTOMATIC
from core.document.relabelling import TABLE_EDIT, moved_by, with_table
from core.errors import InputError, Progress
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image
from core.sessions.segment import Draft, SegmentState
from core.solving.parameters import resolve
from gui.running.jobs import Done, Jobs
from gui.running.player import Player
from gui.running.worker import RunFrame


class SegmentSession(SegmentState, QObject):
    """The saved state, with signals for its changes and the run that follows them."""

    document_changed = Signal()  # another document
    edited = Signal(object)  # a Change to this one
    seeds_changed = Signal()
    method_changed = Signal()  # chosen, and again once its class has loaded
    options_changed = Signal()
    selection_changed = Signal()
    labels_changed = Signal()  # the label table, or which label is active
    label_chosen = Signal()  # by the user
    accepted = Signal(list)
    refused = Signal(object)

    def __init__(self, player: Player, jobs: Jobs) -> None:
        QObject.__init__(self, player)
        blank = Image(np.zeros((1, 1), np.uint8))
        SegmentState.__init__(self, Document(blank), automatic_display(blank))
        self.player, self.jobs = player, jobs
        self.document.listeners.append(self._note_edit)
        self.earlier_drafts: list[Draft] = []
        self.undone_drafts: list[Draft] = []
        self.selected: frozenset[int] = frozenset()
        self.solver_class: type[ContourSolver[Any]] | None = None
        self.probability: np.ndarray | None = None  # the classifier's map
        self._when_finished: Callable[[], None] | None = None
        player.frame_changed.connect(self._note_frame)

    @property
    def solver_key(self) -> str:
        return self.method

    @property
    def works_in_a_slice(self) -> bool:
        is_flat_method = self.solver_class is not None and 3 not in self.solver_class.dimensions
        return self.image.ndim == 3 and (self.slice_only or is_flat_method)

    def solver_plane(self, plane: Plane) -> Plane | None:
        """A view's plane as the run's solver knows it, or None if the run is in another slice."""
        if self.run_plane.axis is None:
            return plane
        return Plane() if plane == self.run_plane else None

    def take(self, state: SegmentState) -> None:
        """Go on with another state, without asking about this one."""
        is_same_method = (state.method, state.settings) == (self.method, self.settings)
        self.document.listeners.remove(self._note_edit)
        for each in fields(SegmentState):
            setattr(self, each.name, getattr(state, each.name))
        self.document.listeners.append(self._note_edit)
        self.earlier_drafts, self.undone_drafts, self.selected = [], [], frozenset()
        if self.active_label not in self.document.table.labels:
            self.active_label = 0
        if isinstance(self.paint_over, int) and self.paint_over not in self.document.table.labels:
            self.paint_over = AUTOMATIC
        if not is_same_method:
            self.set_method(self.method)
        self._show_image()
        for cause in state.damage:
            self.refused.emit(InputError(cause))

    def select(self, labels: Iterable[int]) -> None:
        selected = frozenset(label for label in labels if label in self.document.objects)
        if selected != self.selected:
            self.selected = selected
            self.selection_changed.emit()

    def choose_label(self, number: int) -> None:
        enterable, self.active_label = self.enterable, number
        if self.enterable != enterable:
            self.reload()
        self.labels_changed.emit()
        self.label_chosen.emit()

    def set_table(
        self,
        table: LabelTable,
        then: Callable[[], None] = lambda: None,
        assigned: Mapping[int, int] | None = None,
    ) -> None:
        """Change the label table, or give objects a label, as one step that can be undone."""

        def commit(change: Change) -> None:
            self.document.commit(change)
            then()

        title = "Give a label" if assigned else TABLE_EDIT
        self.jobs.on_document(
            "Changing the labels",
            self,
            lambda document, _: with_table(document, table, title, assigned),
            commit,
            pixels=self.document.extent(moved_by(self.document, table, assigned)),
        )

    def set_options(self, **options: Any) -> None:
        """Options of the plan, or fields of the state, that the run depends on."""
        self.choose(**options)
        if set(options) != {"auto_start"}:
            self.reload()
        self.options_changed.emit()

    def set_method(self, method: str) -> None:
        def arrive(solver_class: type[ContourSolver[Any]]) -> None:
            if method != self.method:
                return
            self.solver_class = solver_class
            try:
                resolve(solver_class.parameters, self.settings.get(method, {}))
            except InputError as refusal:
                del self.settings[method]
                self.refused.emit(refusal)
            self.reload()
            self.method_changed.emit()
            if not self.seeds:
                self.player.prepare(lambda: _warm_up(method), lambda _: None)

        self.choose(method=method, solver_class=None)
        self.player.clear()
        self.method_changed.emit()
        self.player.prepare(METHODS[method].load, arrive)

    def retune(self, changes: dict[str, Any]) -> None:
        self.settings[self.method] = {**self.settings.get(self.method, {}), **changes}
        if self.player.frame is None:
            self.reload()
        else:
            self.player.retune(**changes)
        self.options_changed.emit()

    def set_seeds(self, seeds: Sequence[Seed], plane: Plane | None = None) -> bool:
        """Replace the seeds, as one step that can be undone. False if a new one is refused."""
        try:
            for seed in seeds:
                if seed not in self.seeds:
                    check_placement(seed, self.image)
        except InputError as refusal:
            self.refused.emit(refusal)
            return False
        replacing = self.draft.replacing if seeds else ()
        begun = self.draft.targets
        targets = {s.label: begun.get(s.label, self.active_label) for s in seeds if s.label}
        self._move_on_to(Draft(tuple(seeds), plane or self.draft.plane, replacing, targets))
        return True

    def propose(self, seeds: Sequence[Seed], numbered: bool) -> None:
        """Seeds in place of the present ones. If `numbered`, accepting keeps their labels."""
        targets = {seed.label: seed.label if numbered else 0 for seed in seeds}
        self._move_on_to(Draft(tuple(seeds), self.draft.plane, (), targets))

    def set_draft(self, draft: Draft) -> None:
        self.jobs.cancel("draft")
        is_correction = self._is_correction(draft)
        self.draft = draft
        if is_correction:
            if seed := draft.seeds[-1].section(self.run_plane):
                self.player.send(Correction(seed), play=self.auto_start)
        else:
            self.reload()
        self.seeds_changed.emit()

    def undo_seeds(self) -> bool:
        return self._swap_draft(self.earlier_drafts, self.undone_drafts)

    def redo_seeds(self) -> bool:
        return self._swap_draft(self.undone_drafts, self.earlier_drafts)

    def evolve_again(self, labels: Sequence[int], plane: Plane) -> None:
        """Run from these objects' outlines. Accepting replaces them, where the run worked."""
        self._for_draft(
            "Making seeds",
            lambda document, _: tuple(mask_seed(document.mask_of(n), n) for n in labels),
            lambda seeds: self._move_on_to(Draft(seeds, plane, tuple(labels))),
            self.document.extent(labels),
        )

    def seed_from_result(self) -> None:
        """Make the contour as it stands the seed, so that another method can go on from it."""

        def use(found: Patch) -> None:
            labels, background = self._labels(), [seed for seed in self.seeds if not seed.label]

            def work(*_: object) -> list[Seed]:
                masks = {n: replace(found, values=found.values == n) for n in labels}
                seeds = [mask_seed(mask, n) for n, mask in masks.items() if mask.values.any()]
                return [*seeds, *background]

            self._for_draft("Making seeds", work, self.set_seeds, found.values.size)

        self._with_result(use)

    def accept(self) -> None:
        """Make objects of the contour: as it stands if paused, and otherwise once it stops."""
        self._with_result(self._add_objects)

    def accept_as_drawn(self) -> None:
        """Make objects of the shapes themselves, whatever the method has made of them."""
        from core.contours.as_drawn import drawn_labels

        if not any(seed.label and seed.kind not in ("click", "line") for seed in self.seeds):
            self.refused.emit(
                InputError("There is no outline to accept. Draw one first (P, F or Q).")
            )
            return
        plane = self.run_plane
        seeds = list(filter(None, (seed.section(plane) for seed in self.seeds)))
        image = self.image if plane.axis is None else self.image.section(plane)
        found = drawn_labels(seeds, image).lifted(plane)
        is_free = np.isin(self.document.labels[found.region], (0, *self.enterable))
        if (found := Patch(found.origin, found.values * is_free).trimmed()).values.size:
            self._add_objects(found)
        else:
            self.refused.emit(InputError("The outline lies wholly on other objects."))

    def reload(self) -> None:
        """Start the run again from the seeds, keeping the pace."""
        plane = self.draft.plane if self.works_in_a_slice else Plane()
        if self.works_in_a_slice and plane.axis is None:
            plane = Plane(0, self.image.shape[0] // 2)
        self.run_plane = plane
        seeds = tuple(filter(None, (seed.section(plane) for seed in self.seeds)))
        if self.solver_class is None or not any(seed.label for seed in seeds):
            self.player.clear()
            return
        plan, image, enterable = self.plan, self.image, self.enterable
        accepted = self.document.labels if self.document.objects else None

        def make() -> ContourSolver[Any]:
            if accepted is None or not enterable:
                return plan.solver(image, accepted)
            return plan.solver(image, ~np.isin(accepted, (0, *enterable)))

        self.player.load(make, plan.parameters, play=self.auto_start)

    def _show_image(self) -> None:
        self.jobs.cancel("draft")
        self.probability = None
        self.reload()
        self.document_changed.emit()
        self.labels_changed.emit()
        self.options_changed.emit()
        self.seeds_changed.emit()

    def _move_on_to(self, draft: Draft) -> None:
        self.earlier_drafts.append(self.draft)
        self.undone_drafts.clear()
        self.set_draft(draft)

    def _swap_draft(self, source: list[Draft], store: list[Draft]) -> bool:
        if not source:
            return False
        store.append(self.draft)
        self.set_draft(source.pop())
        return True

    def _labels(self) -> set[int]:
        return {seed.label for seed in self.seeds} - {0}

    def _is_correction(self, draft: Draft) -> bool:
        """Whether a draft is this one with one more mark, which the run can take as it goes."""
        frame = self.player.frame
        return (
            frame is not None
            and frame.step == frame.reached > 0
            and getattr(frame.solver, "takes_corrections", False)
            and len(draft.seeds) == len(self.seeds) + 1
            and draft.seeds[:-1] == self.seeds
            and (
                draft.seeds[-1].kind in ("click", "stroke") or self._fixes_a_slice(draft.seeds[-1])
            )
            and draft.seeds[-1].label in {0, *self._labels()}
            and self.run_plane in (Plane(), draft.plane)
        )

    def _fixes_a_slice(self, seed: Seed) -> bool:
        return seed.axis is not None and bool(self.solver_class and self.solver_class.finds_depth)

    def _with_result(self, use: Callable[[Patch], None]) -> None:
        draft = self.draft

        def fetch() -> None:
            plane = self.run_plane
            if self.draft is draft:
                self.player.ask(lambda run: free_labels(run).trimmed().lifted(plane), deliver)

        def deliver(found: Patch) -> None:
            if found.values.size:
                use(found)
            else:
                advice = " To outline inside an object, choose a label, or see Paint over."
                cause = "The contour encloses nothing. Try another seed."
                self.refused.emit(InputError(cause + advice * bool(self.document.objects)))

        frame = self.player.frame
        if frame is None or frame.playing or not self.player.settled:
            self._when_finished = fetch
            if frame is not None and frame.playing:
                self.player.hurry()
        else:
            fetch()

    def _add_objects(self, found: Patch) -> None:
        replacing, plane = self.draft.replacing, self.run_plane
        targets, over = self.targets, self.painted_over

        def commit(result: tuple[Change, list[int]]) -> None:
            self.draft = Draft(plane=self.draft.plane)
            self.document.commit(result[0])
            self.set_draft(self.draft)
            self.accepted.emit(result[1])

        self._for_draft(
            "Accepting",
            lambda document, _: acceptance(document, found, replacing, plane, targets, over),
            commit,
            found.values.size + self.document.extent(replacing),
        )

    def _for_draft(
        self, title: str, work: Callable[[Document, Progress], Any], done: Done, pixels: int
    ) -> None:
        """Work that is dropped if the seeds change meanwhile."""
        self.jobs.on_document(title, self, work, done, key="draft", pixels=pixels)

    def _note_frame(self, frame: RunFrame | None) -> None:
        if frame is not None and self._when_finished and self.player.settled and not frame.playing:
            fetch, self._when_finished = self._when_finished, None
            fetch()

    def _note_edit(self, change: Change) -> None:
        self.earlier_drafts, self.undone_drafts = [], []
        if "table" in change.attributes:
            self.follow_table(change.attributes["table"][0])
            if change.region is not None and self.draft.replacing:  # their numbers have changed
                self.set_draft(Draft())
            self.labels_changed.emit()
        if "image" in change.attributes:
            self.fit_to_image()
            self._show_image()
        self.edited.emit(change)
        self.select(self.selected)
        if self.seeds and change.region is not None:
            self.reload()


def _warm_up(method: str) -> None:
    from core.segmentation.warm_up import warm_up

    warm_up(method)
