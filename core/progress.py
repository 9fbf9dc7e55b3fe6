"""Progress for a job that has several parts."""

from core.errors import Progress


def share_of(progress: Progress, done: float, count: float, size: float = 1) -> Progress:
    """The progress callback for the next `size` parts, when `done` of `count` are finished."""
    return lambda fraction: progress((done + size * fraction) / count)
