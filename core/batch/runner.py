"""One recipe on many images, in local processes or on a Dask cluster."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from core.batch import Replies, Reply
from core.batch.cluster import Cluster
from core.batch.local import LocalWorkers, default_jobs
from core.batch.output_folder import PLOT, REPORT, OutputFolder
from core.errors import InputError, Progress, counted, no_progress
from core.formats.images.companions import first_images
from core.formats.native.recipe import Recipe, open_recipe, read_recipe
from core.sessions.cases import without_outputs
from core.sessions.study import open_study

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
    inputs: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    report: Callable[[CaseOutcome, int, int], None] = lambda outcome, done, count: None,
) -> BatchOutcome:
    """Run a recipe on files and folders. To resume, run it again with the same `out`.

    `report` hears of each case as it ends. To stop, raise from it or from `progress`.
    """
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"The number of jobs must be from 1 to {MAX_JOBS}, not {jobs!r:.40}.")
    recipe = read_recipe(recipe.to_json()) if isinstance(recipe, Recipe) else open_recipe(recipe)
    given = [inputs] if isinstance(inputs, str | PathLike) else inputs
    sources = [Path(os.path.abspath(source)) for source in given]  # noqa: PTH100
    sequences = {source: _cases_in(source, recipe) for source in sources}
    cases, output = _name_cases(sequences, recipe), OutputFolder(Path(out), recipe)
    further = {path: rest for each in sequences.values() for path, rest in each.items()}
    with ExitStack() as stack:
        local = stack.enter_context(closing(LocalWorkers(jobs or default_jobs())))
        workers = stack.enter_context(closing(Cluster(scheduler))) if scheduler else local
        paths, names = zip(*output.begin(cases).items(), strict=True)
        others, stored = output.other_cases(names, sources), recipe.to_json()
        tasks = [
            {
                "stored": stored,
                "paths": [*map(str, (path, *further.get(path, ())))],
                **output.state_of(name),
            }
            for path, name in zip(paths, names, strict=True)
        ]
        ended: dict[int, CaseOutcome] = {}

        def tick() -> None:
            progress(len(ended) / (len(tasks) + 1))

        try:
            for index, reply in _with_ticks(workers.run(tasks), tick):
                ended[index] = _store_reply(names[index], paths[index], reply, output)
                report(ended[index], len(ended), len(tasks))
        finally:
            lines = [str(ended.get(n, f"{name}: not run")) for n, name in enumerate(names)]
            lines += [str(_recorded_outcome(name, output, reused=True)) for name in others]
            output.publish(REPORT, "".join(f"{line}\n" for line in lines).encode())
        outcomes = tuple(ended[index] for index in sorted(ended))
        done = [outcome.name for outcome in outcomes if not outcome.problem]
        done = output.in_order([*others, *done]) if others else done
        written = _write_tables(done, output, local, tick)
    progress(1.0)
    return BatchOutcome(
        outcomes, output.folder, _notes(outcomes, others, output), written.get(PLOT)
    )


def _notes(
    outcomes: Iterable[CaseOutcome], others: list[str], output: OutputFolder
) -> tuple[str, ...]:
    counts = Counter(note for outcome in outcomes for note in outcome.notes)
    notes = [f"{counted(count, 'image')}: {note}." for note, count in counts.items()]
    if others:
        unlike = sum(not output.has_this_recipe(name) for name in others)
        caution = f" ({unlike:,} from another recipe)" * bool(unlike)
        notes.append(f"The tables also keep {counted(len(others), 'earlier image')}{caution}.")
    return (*notes, *output.renamed)


def _cases_in(source: Path, recipe: Recipe) -> dict[Path, list[Path]]:
    """The first image of each case, with its other sequences. A folder is paired as a study is."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir can raise)
        return {path: [] for path in without_outputs([source])}
    study = open_study(source)
    cases = [[*map(study.image_path, case.images)] for case in study.cases.values()]
    if recipe.companions is not None:  # the recipe says what belongs together
        cases = [[path] for paths in cases for path in paths]
    further = {first: rest for first, *rest in cases}
    return {path: further[path] for path in without_outputs([*further])}


def _name_cases(sources: Mapping[Path, Iterable[Path]], recipe: Recipe) -> dict[Path, str]:
    """Each input once, named by its path within the folder that holds them all."""
    found: dict[Path, Path] = {}
    bases = []
    for source, (*paths,) in sources.items():
        if recipe.picture_folders:
            paths = list(dict.fromkeys(path if path.is_dir() else path.parent for path in paths))
        for path in paths:
            found.setdefault(path.resolve(), path)
        if paths:
            bases.append(source.parent if source in paths else source)
    found = {path.resolve(): path for path in first_images(found.values(), recipe.companions or ())}
    for mask in recipe.mask_files:
        found.pop(mask.resolve(), None)
    if not found:
        where = next(iter(sources)) if len(sources) == 1 else "the inputs"
        raise InputError(f"There is no image in {where}. The results of a batch do not count.")
    roots = {
        anchor: os.path.commonpath([base for base in bases if base.anchor == anchor])
        for anchor in {base.anchor for base in bases}
    }
    return {path: _printable(path.relative_to(roots[path.anchor])) for path in found.values()}


def _printable(path: Path) -> str:
    """A file's name may hold bytes that are not text."""
    return path.as_posix().encode(errors="replace").decode()


def _with_ticks(replies: Replies, tick: Callable[[], None]) -> Iterator[tuple[int, Reply]]:
    for ended in replies:
        if ended is not None:
            yield ended
        tick()


def _recorded_outcome(name: str, output: OutputFolder, reused: bool) -> CaseOutcome:
    record = output.record(name)
    return CaseOutcome(name, record["objects"], reused=reused, notes=tuple(record.get("notes", ())))


def _store_reply(name: str, path: Path, reply: Reply, output: OutputFolder) -> CaseOutcome:
    try:
        if "problem" in reply:
            raise InputError(reply["problem"])
        if "files" in reply:
            output.store(name, path, reply)
        return _recorded_outcome(name, output, reused="files" not in reply)
    except InputError as refusal:
        output.forget(name)
        return CaseOutcome(name, problem=str(refusal).encode(errors="replace").decode())


def _write_tables(
    names: list[str], output: OutputFolder, local: LocalWorkers, tick: Callable[[], None]
) -> dict[str, Path]:
    """In a worker, so that a long table can be cancelled and never holds up a window."""
    written: dict[str, Path] = {}
    if not (names and output.tables):
        return written
    rows = {name: str(output.path_of(name, "rows.json")) for name in names}
    records = {name: output.record(name) for name in names}
    with TemporaryDirectory() as folder:
        task = {
            "rows": rows,
            "shares": {name: each.get("area_shares", {}) for name, each in records.items()},
            "classes": [name for each in records.values() for name in each.get("classes", ())],
            "tables": [str(Path(folder, table)) for table in output.tables],
        }
        for _, reply in _with_ticks(local.run([task]), tick):
            if "problem" in reply:
                raise InputError(f"The table was not written. {reply['problem']}")
        for table in output.tables:
            written[table] = output.publish(table, Path(folder, table).read_bytes())
    return written
