"""Growing bubbles through a range of values, which becomes a level set's speed image."""

from core.contours.methods import LEVEL_SETS
from core.imaging.thresholds import Threshold
from core.solving.parameters import OPEN_END
from gui.segment.host import ToolHost

_HINT = "Click to drop bubbles in the range. At a leak, press Space and drag the timeline back."


def grow_bubbles(workspace: ToolHost, threshold: Threshold) -> None:
    """Bubbles that are there already grow again, through the new range."""
    session = workspace.session
    method = session.method if session.method in LEVEL_SETS else LEVEL_SETS[0]
    if method != session.method:
        session.finish()  # or the last outline would be run again by the level set
    ends = max(threshold.low, -OPEN_END), min(threshold.high, OPEN_END)
    if threshold.channel not in (session.channels or [threshold.channel]):
        session.set_options(channels=None)
    channels = session.channels or range(session.image.channel_count)
    mix = tuple(float(n == threshold.channel) for n in channels) if len(channels) > 1 else None
    given = {**session.settings.get(method, {}), "threshold": ends, "channel_weights": mix}
    session.change(settings={**session.settings, method: given})
    session.set_method(method)
    workspace.tools["Click"].trigger()
    workspace.set_hint(_HINT)
