"""What is being segmented: the document, the seeds, the method, and the run that they make."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from core.contours.methods import DEFAULT_METHOD, METHODS
from core.contours.seed_masks import check_placement
from core.contours.seeds import Seed
from core.contours.solver import ContourSolver, Correction
from core.document.display import automatic_display
from core.document.document import Change, Document
from core.document.label_table import LabelTable
from core.document.outlining import Outlining
from core.document.relabelling import TABLE_EDIT, moved_by, with_table
from core.errors import InputError
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.measurement.analysis import Analysis
from core.sessions.aiming import Gesture, begun, continued
from core.sessions.neighbours import obstacles_to_run
from core.sessions.outlining import as_drawn, from_objects, from_result, reseeded, with_groups
from core.sessions.segment import SegmentState
from core.solving.parameters import resolve
from gui.running.jobs import Jobs
from gui.running.player import Player
from gui.segment.writer import ObjectWriter
from gui.widgets.typesetting import typeset

_NOTHING = "The contour encloses nothing. Try another seed, or press Esc."
_COVERED = " To overlap other objects, choose a new layer."


class SegmentSession(SegmentState, QObject):
    """The saved state, with signals for its changes and the run that follows them."""

    document_changed = Signal()  # another document
    edited = Signal(object)  # a Change to this one
    seeds_changed = Signal()
    method_changed = Signal()  # chosen, and again once its class has loaded
    options_changed = Signal()
    parts_changed = Signal()
    selection_changed = Signal()
    labels_changed = Signal()  # the label table, or which label or layer is active
    label_chosen = Signal()  # by the user
    moved_on = Signal(list)  # from outlining these objects
    analysis_chosen = Signal()  # by the user
    settling = Signal()  # whatever is derived from the objects must catch up now
    refused = Signal(object)

    def __init__(self, player: Player, jobs: Jobs) -> None:
        QObject.__init__(self, player)
        blank = Image(np.zeros((1, 1), np.uint8))
        SegmentState.__init__(self, Document(blank), automatic_display(blank))
        self.player, self.jobs = player, jobs
        self.document.listeners.append(self._note_edit)
        self.selected: frozenset[int] = frozenset()
        self.solver_class: type[ContourSolver[Any]] | None = None
        self.probability: np.ndarray | None = None  # the classifier's map
        self.is_practice = False  # in a lesson, a contour is there to be watched
        self.follows_gates = False  # they are a study's, and so hold without being applied
        self._present = 0  # the object of the last gesture
        self._is_joined = False  # the next gesture brings another object into this run
        self._is_moving_on = False
        self._running = self.document.outlining  # what the player was last given
        self._writer = ObjectWriter(self, player, jobs)
        self._writer.wrote.connect(self._select_present)
        self._writer.strayed.connect(self._move_on)
        self._writer.caught_up.connect(self._move_on_if_asked)

    @property
    def solver_key(self) -> str:
        return self.method

    @property
    def works_in_a_slice(self) -> bool:
        is_flat_method = self.solver_class is not None and 3 not in self.solver_class.dimensions
        return self.image.ndim == 3 and (self.slice_only or is_flat_method)

    @property
    def _competes(self) -> bool:
        return self.solver_class is not None and self.solver_class.takes_corrections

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
        self.selected, self._present, self._is_joined = frozenset(), 0, False
        self.follows_gates = False
        if self.active_label not in self.document.table.labels:
            self.active_label = 0
        if not is_same_method:
            self.set_method(self.method)
        self._show_image()
        for cause in state.damage:
            self.refused.emit(InputError(cause))

    def select(self, labels: Iterable[int]) -> None:
        """Gestures then correct a lone object, so its label becomes the active one."""
        chosen, held = self.document.objects.keys() & set(labels), self.document.outlining.held
        if not chosen <= held.keys():
            self.finish()
        self._select(chosen)
        if len(chosen) == 1:
            self._aim_at(*chosen)

    def choose_label(self, number: int) -> None:
        """Its object is selected. Unnamed ones stay selected, so that they can be given it."""
        if number != self.active_label and not self._is_joined:
            self.finish()
        if not self.selected or not self.selected.isdisjoint(self.document.table.labels):
            self._select([number])
        self.active_label = number
        self.labels_changed.emit()
        self.label_chosen.emit()

    def choose_layer(self, layer: int) -> None:
        self.finish()
        self.active_layer = layer
        self.labels_changed.emit()

    def set_practice(self, is_practice: bool) -> None:
        """A lesson's contour stays as it stands when the lesson ends, whatever method follows."""
        if self.is_practice and not is_practice and self.seeds:
            self._move_on()
        self.is_practice = is_practice
        self.seeds_changed.emit()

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

        self.settle()
        title = "Give a label" if assigned else TABLE_EDIT
        self.jobs.on_document(
            "Changing the labels",
            self,
            lambda document, _: with_table(document, table, title, assigned),
            commit,
            pixels=self.document.extent(moved_by(self.document, table, assigned)),
        )

    def set_image(self, title: str, image: Image) -> None:
        """Another on the same grid, as one step that can be undone."""
        self.finish()
        self.document.set_attributes(title, image=image)

    def change(self, **parts: Any) -> None:
        """Parts of the saved state that the run does not depend on."""
        self.choose(**parts)
        self.parts_changed.emit()

    def choose_analysis(self, **choices: Any) -> None:
        self.change(analysis=replace(self.analysis, **choices))
        self.analysis_chosen.emit()

    def follow_gates(self, analysis: Analysis) -> None:
        self.follows_gates = True
        self.change(analysis=analysis)

    def set_options(self, **options: Any) -> None:
        """Options of the plan, or fields of the state, that the run depends on."""
        self.choose(**options)
        if set(options) != {"auto_start"}:
            self._writer.is_replay = False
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

        self.carry_range(method)
        self.choose(method=method, solver_class=None)
        self._writer.is_replay = False
        self.player.clear(is_expecting=bool(self.seeds))
        self.method_changed.emit()
        self.player.prepare(METHODS[method].load, arrive)

    def retune(self, changes: dict[str, Any]) -> None:
        self.settings[self.method] = {**self.settings.get(self.method, {}), **changes}
        self._writer.is_replay = False
        if self.player.frame is None:
            self.reload()
        else:
            self.player.retune(**changes)
        self.options_changed.emit()

    def add_gesture(self, seed: Seed, plane: Plane, joins: bool = False) -> int:
        """One step that can be undone. Returns the label of its object, or 0 if there is none."""
        run_plane = plane if self.works_in_a_slice else Plane()
        gesture = Gesture(seed, plane, run_plane, joins, self._competes)
        with self._refusing():
            check_placement(seed, self.image)
            if self._is_moving_on:
                self.finish()
            outlining, label = self._with_gesture(gesture)
            is_other = label != self._present
            if seed.label:
                self._aim_at(label)
            self._present = label
            if is_other:
                self._select([label] * self._is_present_active)
            self._reseed("Outline" if seed.kind == "polygon" else seed.kind.title(), outlining)
            return label
        return 0

    def set_seeds(
        self, seeds: Sequence[Seed], plane: Plane | None = None, title: str = "Change seeds"
    ) -> bool:
        """Replace the seeds, as one step that can be undone. False if a new one is refused."""
        with self._refusing():
            for seed in seeds:
                if seed not in self.seeds:
                    check_placement(seed, self.image)
            earlier = self.document.outlining
            layer = (
                earlier.layer
                if earlier.held
                else self.document.layer_for(self.active_label, self.active_layer)
            )
            outlining = replace(
                earlier, seeds=tuple(seeds), plane=plane or earlier.plane, layer=layer
            )
            targets = {seed.label: self.active_label for seed in seeds}
            self._reseed(title, with_groups(self.document, outlining, targets))
            return True
        return False

    def take_back(self) -> None:
        """The present object becomes what it was before this run, or goes if the run made it."""
        others = self.document.outlining.held.keys() - {self._present}
        is_last = not others or self._present not in self.document.outlining.held
        kept = [] if is_last else [seed for seed in self.seeds if seed.label != self._present]
        self.set_seeds(kept, title="Take back")
        self._select(())

    def evolve_again(self, labels: Sequence[int], plane: Plane) -> None:
        self.finish()
        self._present = 0
        with self._refusing():
            self._reseed("Evolve again", from_objects(self.document, labels, plane))

    def seed_from_result(self) -> None:
        """Make the contour as it stands the seed, so that another method can go on from it."""
        self.settle()
        with self._refusing():
            self.set_seeds(from_result(self.document), title="Use result as seed")

    def join_next(self) -> None:
        """The next gesture begins another object, which evolves together with these."""
        self._is_joined = True

    def next_object(self) -> None:
        """Leave the objects as they stand if the run is paused, and otherwise once it stops."""
        self._is_moving_on = True
        self._writer.hurry()

    def keep_as_drawn(self) -> None:
        """The objects become the shapes themselves, whatever the method has made of them."""
        with self._refusing():
            self._writer.write(as_drawn(self.document, self.run_plane))
            self._is_moving_on = True
            self._move_on_if_asked()

    def settle(self) -> None:
        """Return once edits and runs have made the objects. Call it before using them."""
        self.jobs.wait_for_edits(self.document)
        self._writer.wait()
        self.settling.emit()

    def finish(self) -> None:
        """End the run, once its objects have caught up. The selection stays."""
        self._writer.wait()
        if self.seeds:
            self._move_on()

    def reload(self) -> None:
        """Start the run again from the seeds, keeping the pace."""
        outlining = self.document.outlining
        plane = outlining.plane if self.works_in_a_slice else Plane()
        if self.works_in_a_slice and plane.axis is None:
            plane = Plane(0, self.image.shape[0] // 2)
        self.run_plane = plane
        seeds = tuple(filter(None, (seed.section(plane) for seed in self.seeds)))
        if self.solver_class is None or not any(seed.label for seed in seeds):
            self.player.clear(is_expecting=self.solver_class is None and bool(seeds))
            return
        plan, document, competes = self.plan, self.document.snapshot(), self._competes

        def make() -> ContourSolver[Any]:
            return plan.solver(document.image, obstacles_to_run(document, competes))

        left_at = outlining.step if self._writer.is_replay else None
        plays = left_at is None if self._writer.is_replay else self.auto_start
        self.player.load(make, plan.parameters, play=plays)
        if left_at:
            self.player.replay([], left_at)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except InputError as refusal:
            self.refused.emit(refusal)

    def _with_gesture(self, gesture: Gesture) -> tuple[Outlining, int]:
        document, frame = self.document, self.player.frame
        held, is_joined, self._is_joined = document.outlining.held, self._is_joined, False
        if held and not (is_joined and gesture.run_plane in (Plane(), document.outlining.plane)):
            shown = frame.views.get("outlines", {}).get(gesture.plane, []) if frame else []
            label = self._present if self._present in held else max(held)
            is_for_it = self._is_present_active or not gesture.seed.label
            if is_for_it and (found := continued(document, gesture, label, shown)):
                return found
            self.finish()
        selected = () if is_joined else self.selected
        return begun(self.document, gesture, self.active_label, selected, self.active_layer)

    def _reseed(self, title: str, outlining: Outlining) -> None:
        self.document.commit(reseeded(self.document, title, outlining))

    def _aim_at(self, label: int) -> None:
        self._present = label
        active = label if label in self.document.table.labels else 0
        if label and active != self.active_label:
            self.active_label = active
            self.labels_changed.emit()

    def _select(self, labels: Iterable[int]) -> None:
        selected = frozenset(label for label in labels if label in self.document.objects)
        if selected != self.selected:
            self.selected = selected
            self.selection_changed.emit()

    @property
    def _is_present_active(self) -> bool:
        """Taking something away from a neighbour leaves the active label as it is."""
        return self.active_label in (0, self._present) or not self._present

    def _select_present(self) -> None:
        if self._present in self.document.outlining.held and self._is_present_active:
            self._select([self._present])

    def _move_on_if_asked(self) -> None:
        if not self._is_moving_on:
            return
        self._is_moving_on, document = False, self.document
        held, masks = document.outlining.held, document.mask_of
        if self.seeds and not any(
            masks(n).values.sum() > held[n].spared.values.sum() for n in held
        ):
            self.refused.emit(InputError(_NOTHING + _COVERED * bool(document.objects)))
            return
        self._select(())
        self._move_on()

    def _move_on(self) -> None:
        labels = [label for label in self.document.outlining.held if label in self.document.objects]
        self.document.outlining = Outlining()
        self._follow_outlining()
        self.moved_on.emit(labels)

    def _show_image(self) -> None:
        self.probability = None
        self._running, self._is_moving_on = self.document.outlining, False
        self._writer.restart()
        self.reload()
        self.document_changed.emit()
        self.labels_changed.emit()
        self.options_changed.emit()
        self.seeds_changed.emit()

    def _follow_outlining(self) -> None:
        earlier, outlining = self._running, self.document.outlining
        self._running = outlining
        if outlining.seeds is earlier.seeds:
            self._writer.retry()
            return
        self._is_moving_on = self._is_joined = False
        self._writer.restart()
        if not self._is_correction(earlier, outlining):
            self.reload()
        elif seed := outlining.seeds[-1].section(self.run_plane):
            self.player.send(Correction(seed), play=self.auto_start)
        self.seeds_changed.emit()

    def _is_correction(self, earlier: Outlining, outlining: Outlining) -> bool:
        """Whether the seeds have gained one mark, which the run can take as it goes."""
        frame, seeds = self.player.frame, outlining.seeds
        return (
            frame is not None
            and frame.step == frame.reached > 0
            and getattr(frame.solver, "takes_corrections", False)
            and bool(seeds)
            and seeds[:-1] == earlier.seeds
            and (seeds[-1].kind in ("click", "stroke") or self._fixes_a_slice(seeds[-1]))
            and seeds[-1].label in {0, *earlier.held}
            and self.run_plane in (Plane(), outlining.plane)
        )

    def _fixes_a_slice(self, seed: Seed) -> bool:
        return seed.axis is not None and bool(self.solver_class and self.solver_class.finds_depth)

    def _note_edit(self, change: Change) -> None:
        if "table" in change.attributes:
            self.follow_table(change.attributes["table"][0])
            self.labels_changed.emit()
        if "image" in change.attributes:
            before, after = change.attributes["image"]
            self.resize_finder(*((i.spacing or (), i.unit) for i in (before, after)))
            self.fit_to_image(is_rescaled=before.unit_of(0) != after.unit_of(0))
            self._show_image()
        self.edited.emit(change)
        is_renumbered = "table" in change.attributes and change.region is not None
        self._select(() if is_renumbered else self.selected)
        self._follow_outlining()


def _warm_up(method: str) -> None:
    from core.segmentation.warm_up import warm_up

    equations = warm_up(method)
    if method != DEFAULT_METHOD:  # whose equations show only on request
        for term in (term for each in equations for term in each.terms):
            typeset(term.tex)  # during a run, this would slow the window's painting
