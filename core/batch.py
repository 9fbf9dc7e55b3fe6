"""One recipe on many images, in local processes or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from core.batching import Replies, Reply
from core.batching.cluster import Cluster
from core.batching.local import LocalWorkers, default_jobs
from core.batching.results import REPORT, Results
from core.cases import find_cases, without_outputs
from core.errors import InputError, Progress, no_progress
from core.formats.recipe import Recipe, open_recipe, read_recipe

MOST_JOBS = 256
Place = str | PathLike[str]


@dataclass(frozen=True)
class Outcome:
    name: str
    objects: int = 0
    problem: str = ""
    reused: bool = False

    @property
    def result(self) -> str:
        if self.problem:
            return f"failed. {self.problem}"
        return _counted(self.objects, "object") + (" (kept from the last run)" * self.reused)

    def __str__(self) -> str:
        return f"{self.name}: {self.result}"


@dataclass(frozen=True)
class Summary:
    outcomes: tuple[Outcome, ...]  # in the order of the inputs
    folder: Path

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.problem]

    def __str__(self) -> str:
        done, objects = len(self.outcomes) - len(self.failed), sum(o.objects for o in self.outcomes)
        failures = f" {len(self.failed):,} failed: see {REPORT}." if self.failed else ""
        found = f"Found {_counted(objects, 'object')} in {_counted(done, 'image')}."
        return f"{found}{failures} The results are in {self.folder}."


def run_batch(
    recipe: Recipe | Place,
    inputs: Place | Iterable[Place],
    out: Place,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    report: Callable[[Outcome, int, int], None] = lambda outcome, done, count: None,
) -> Summary:
    """Run a recipe on files and folders. To resume, run it again with the same `out`.

    `report` hears of each case as it ends. To stop, raise from it or from `progress`.
    """
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= MOST_JOBS):
        raise InputError(f"The number of jobs must be from 1 to {MOST_JOBS}, not {jobs!r:.40}.")
    recipe = read_recipe(recipe.to_json()) if isinstance(recipe, Recipe) else open_recipe(recipe)
    places = [inputs] if isinstance(inputs, str | PathLike) else inputs
    cases = _name_cases([Path(os.path.abspath(place)) for place in places], recipe)  # noqa: PTH100
    results = Results(Path(out), recipe)
    with ExitStack() as stack:
        local = stack.enter_context(closing(LocalWorkers(jobs or default_jobs())))
        workers = stack.enter_context(closing(Cluster(scheduler))) if scheduler else local
        paths, names = zip(*results.begin(cases).items(), strict=True)
        earlier = [results.intact(name) for name in names]
        steps = recipe.to_json()
        tasks = [
            {"recipe": steps, "path": str(path), "earlier": record.get("fingerprint")}
            for path, record in zip(paths, earlier, strict=True)
        ]
        ended: dict[int, Outcome] = {}

        def tick() -> None:
            progress(len(ended) / (len(tasks) + 1))

        try:
            for index, reply in _watched(workers.run(tasks), tick):
                ended[index] = _take(names[index], reply, earlier[index], results)
                report(ended[index], len(ended), len(tasks))
        finally:
            results.write_report(str(ended.get(n, f"{x}: not run")) for n, x in enumerate(names))
        summary = Summary(tuple(ended[index] for index in sorted(ended)), results.folder)
        _write_tables(summary, results, local, tick)
    progress(1.0)
    return summary


def _name_cases(places: list[Path], recipe: Recipe) -> dict[Path, str]:
    """Each input once, named by its path within the folder that holds them all."""
    found: dict[Path, Path] = {}
    bases = []
    for place in places:
        is_folder = os.path.isdir(place)  # noqa: PTH112 (Path.is_dir can raise)
        paths = find_cases(place) if is_folder else without_outputs([place])
        for path in paths:
            found.setdefault(path.resolve(), path)
        if paths:
            bases.append(place.parent if place in paths else place)
    for mask in recipe.mask_files:
        found.pop(mask.resolve(), None)
    if not found:
        where = places[0] if len(places) == 1 else "the inputs"
        raise InputError(f"There is no image in {where}. The results of a batch do not count.")
    roots = {
        anchor: os.path.commonpath([base for base in bases if base.anchor == anchor])
        for anchor in {base.anchor for base in bases}
    }
    return {path: _printable(path.relative_to(roots[path.anchor])) for path in found.values()}


def _printable(path: Path) -> str:
    """A file's name may hold bytes that are not text."""
    return path.as_posix().encode(errors="replace").decode()


def _watched(replies: Replies, tick: Callable[[], None]) -> Iterator[tuple[int, Reply]]:
    for ended in replies:
        if ended is not None:
            yield ended
        tick()


def _take(name: str, reply: Reply, earlier: Reply, results: Results) -> Outcome:
    try:
        if "problem" in reply:
            raise InputError(reply["problem"])
        if "files" not in reply:
            return Outcome(name, earlier["objects"], reused=True)
        results.store(name, reply)
        return Outcome(name, reply["objects"])
    except InputError as refusal:
        results.forget(name)
        return Outcome(name, problem=str(refusal).encode(errors="replace").decode())


def _write_tables(
    summary: Summary, results: Results, local: LocalWorkers, tick: Callable[[], None]
) -> None:
    """In a worker, so that a long table can be cancelled and never holds up a window."""
    names = [outcome.name for outcome in summary.outcomes if not outcome.problem]
    if names and results.tables:
        rows = {name: str(results.path_of(name, "rows.json")) for name in names}
        task = {"rows": rows, "tables": [str(table) for table in results.tables]}
        for _, reply in _watched(local.run([task]), tick):
            if "problem" in reply:
                raise InputError(f"The table was not written. {reply['problem']}")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
