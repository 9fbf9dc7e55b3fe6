"""A generated slide of 60,000², in the window. Run it alone: the peak is the whole process's."""

import resource
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.harness import Row
from tests.support.slides import write_huge_svs


def run(full):
    from tests.benchmarks.screen import Stopwatch, user_at_a_window

    with TemporaryDirectory() as folder, user_at_a_window() as user:
        slide = write_huge_svs(Path(folder, "slide.svs"))
        with Stopwatch(user) as watch:
            user.window.open_path(slide)
        yield Row("Overview", "60,000²", watch.seconds, accuracy=watch.stall)
        dialog = user.window.features["gui.project"].slides.dialog
        user.drag([(500, 500), (622, 622)], view=dialog.view)
        with Stopwatch(user) as watch:
            user.press(dialog.open_button)
        size = " × ".join(map(str, user.session.image.shape))
        yield Row("Open a region", size, watch.seconds, accuracy=watch.stall)
        user.segment.canvas.zoom(6)
        y, x = (
            (3000 + at) // 256 * 256 + 128 - at for at in user.session.image.file_grid.slide_corner
        )
        with Stopwatch(user) as watch:
            user.drag([(y - 50, x - 50), (y + 50, x + 50)])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        area = f"{(user.session.document.labels > 0).sum()} of 5,024 pixels"
        yield Row("Outline in it", size, watch.seconds, peak_mb=peak, accuracy=area)
