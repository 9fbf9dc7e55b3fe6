"""One recipe on many images, in local processes or on a Dask cluster."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from core.batch.case import CaseResult, run_case
from core.batch.inputs import cases_among
from core.batch.output_folder import PLOT, REPORT, OutputFolder
from core.batch.tables import table_files
from core.batch.workers import Cluster, LocalWorkers
from core.errors import InputError, Progress, counted, no_progress
from core.formats.native.recipe import Recipe, open_recipe, read_recipe
from core.sessions.cases import natural_order
from core.sessions.study import Study
from core.sessions.study_store import SKIPPED
from core.sessions.study_tables import printable

MAX_JOBS = 256
AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class CaseOutcome:
    name: str
    objects: int = 0
    problem: str = ""
    reused: bool = False
    notes: tuple[str, ...] = ()

    @property
    def result(self) -> str:
        if self.problem:
            return f"failed. {self.problem}"
        notes = "; ".join([*["kept from the last run"] * self.reused, *self.notes])
        return counted(self.objects, "object") + f" ({notes})" * bool(notes)

    def __str__(self) -> str:
        return f"{self.name}: {self.result}"


@dataclass(frozen=True)
class BatchOutcome:
    outcomes: tuple[CaseOutcome, ...]  # in the order of the inputs
    folder: Path
    notes: tuple[str, ...] = ()
    plot: Path | None = None

    @property
    def failed(self) -> list[CaseOutcome]:
        return [outcome for outcome in self.outcomes if outcome.problem]

    def __str__(self) -> str:
        done, objects = len(self.outcomes) - len(self.failed), sum(o.objects for o in self.outcomes)
        failures = f" {len(self.failed):,} failed: see {REPORT}." if self.failed else ""
        found = f"Found {counted(objects, 'object')} in {counted(done, 'image')}."
        return " ".join([found + failures, *self.notes, f"The results are in {self.folder}."])


def run_batch(
    recipe: Recipe | AnyPath,
    inputs: Study | AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    report: Callable[[CaseOutcome, int, int], None] = lambda outcome, done, count: None,
) -> BatchOutcome:
    """Run a recipe on a study, files or folders. To resume, run it again with the same `out`.

    `report` hears of each case as it ends. To stop, raise from it or from `progress`.
    """
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"The number of jobs must be from 1 to {MAX_JOBS}, not {jobs!r:.40}.")
    recipe = read_recipe(recipe.to_json()) if isinstance(recipe, Recipe) else open_recipe(recipe)
    given = [inputs] if isinstance(inputs, Study | str | PathLike) else inputs
    sources = [each if isinstance(each, Study) else Path(os.path.abspath(each)) for each in given]  # noqa: PTH100
    places = [each.path if isinstance(each, Study) else each for each in sources]
    if places and not any(map(os.path.lexists, places)):
        raise InputError(f"There is no file or folder {places[0]}.")
    output = OutputFolder(Path(out), recipe)
    cases = cases_among(sources, recipe, {output.folder / file for file in output.ledger.files})
    with ExitStack() as stack:
        local = stack.enter_context(closing(LocalWorkers(jobs)))
        workers = stack.enter_context(closing(Cluster(scheduler))) if scheduler else local
        named = output.begin({path: name for path, (name, _) in cases.items()})
        skipped = [p for p, (_, study) in cases.items() if study.mark(*study.names) == SKIPPED]
        for path in skipped:
            output.forget(named.pop(path))
        paths, names = list(named), list(named.values())
        others = output.other_cases(names, places)
        tasks = (partial(run_case, recipe, cases[p][1], *output.state_of(named[p])) for p in paths)
        ended: dict[int, CaseOutcome] = {}

        def tick() -> None:
            progress(len(ended) / (len(names) + 1))

        try:
            for index, result in workers.run(tasks, tick):
                ended[index] = _stored(names[index], paths[index], result, output)
                report(ended[index], len(ended), len(names))
        finally:
            lines = [str(ended.get(n, f"{name}: not run")) for n, name in enumerate(names)]
            lines += [str(_recorded_outcome(name, output, reused=True)) for name in others]
            lines += [f"{cases[path][0]}: skipped in the study" for path in skipped]
            output.publish(REPORT, printable("".join(f"{line}\n" for line in lines)).encode())
        outcomes = tuple(ended[index] for index in sorted(ended))
        done = [outcome.name for outcome in outcomes if not outcome.problem]
        done = sorted([*others, *done], key=natural_order) if others else done
        written = _write_tables(done, output, local, tick)
    progress(1.0)
    notes = [f"{counted(len(skipped), 'image')}: skipped in the study."] * bool(skipped)
    notes += _notes(outcomes, others, output)
    return BatchOutcome(outcomes, output.folder, tuple(notes), written.get(PLOT))


def _notes(
    outcomes: Iterable[CaseOutcome], others: list[str], output: OutputFolder
) -> tuple[str, ...]:
    counts = Counter(note for outcome in outcomes for note in outcome.notes)
    notes = [f"{counted(count, 'image')}: {note}." for note, count in counts.items()]
    if others:
        unlike = sum(output.records[name].get("recipe") != output.recipe_digest for name in others)
        caution = f" ({unlike:,} from another recipe)" * bool(unlike)
        notes.append(f"The tables also keep {counted(len(others), 'earlier image')}{caution}.")
    return (*notes, *output.renamed)


def _recorded_outcome(name: str, output: OutputFolder, reused: bool) -> CaseOutcome:
    record = output.records[name]
    return CaseOutcome(name, record["objects"], reused=reused, notes=tuple(record.get("notes", ())))


def _stored(
    name: str, path: Path, result: CaseResult | InputError, output: OutputFolder
) -> CaseOutcome:
    try:
        if isinstance(result, InputError):
            raise result
        if result.files:
            output.store(name, path, result.record, result.files)
        return _recorded_outcome(name, output, reused=not result.files)
    except InputError as refusal:
        output.forget(name)
        return CaseOutcome(name, problem=printable(str(refusal)))


def _write_tables(
    names: list[str], output: OutputFolder, local: LocalWorkers, tick: Callable[[], None]
) -> dict[str, Path]:
    """In a worker, so that a long table can be cancelled and never holds up a window."""
    if not (names and output.tables):
        return {}
    rows = {name: output.path_of(name, "rows.json") for name in names}
    task = partial(table_files, rows, {name: output.records[name] for name in names}, output.tables)
    ((_, files),) = local.run([task], tick)
    if isinstance(files, InputError):
        raise InputError(f"The table was not written. {files}")
    return {name: output.publish(name, content) for name, content in files.items()}
