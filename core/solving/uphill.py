"""Why a run's plotted energy has risen, if it has."""

from typing import Any

import numpy as np

from core.solving.run import Run

_VISIBLE = 0.02  # of the energy's range, in one step or over several


def uphill_note(run: Run[Any]) -> str:
    history = run.history
    if not any(series.name == "energy" for series in history.series):
        return ""
    energy = history["energy"]
    changes, visible = np.diff(energy), _VISIBLE * np.ptp(energy)
    marked = (np.diff(history[each.name]) for each in history.series if each.marks_changes)
    at_mark = np.any([np.zeros(len(changes)), *marked], axis=0)
    at_event = np.isin(history.steps[:-1], [step for step, _ in run.events if step])
    own = np.cumsum(np.where(at_mark | at_event, 0, changes))
    climbs = own - np.minimum.accumulate(np.minimum(own, 0))
    reasons = {
        "It jumps at a dotted line, where the run moves to a new grid.": changes[
            at_mark & ~at_event
        ],
        "It jumps where you made a change.": changes[at_event],
        f"It rises in places. {run.solver.why_energy_rises(run.settings)}": climbs,
    }
    said = [reason for reason, rises in reasons.items() if (rises > visible).any()]
    said += [s.if_negative for s in history.series if s.if_negative and history[s.name].min() < 0]
    return " ".join(said)
