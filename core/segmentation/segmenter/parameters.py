"""What can be set when a segmenter trains. Only the first is usually worth setting."""

from core.solving.catalogue import Method
from core.solving.parameters import Integer, Number, Switch

MAX_STEPS = 10_000_000

METHODS = {
    "segmenter": Method(
        "Segmenter",
        "A small U-Net learns to outline from the finished cases.",
        "core.segmentation.segmenter.training:SegmenterTraining",
    )
}
PARAMETERS = (
    Number(
        "seconds",
        "Train for",
        60.0,
        "Wall time, pauses apart. A minute or two suits five to ten cases.",
        unit="s",
        minimum=0.1,
        maximum=86_400,
        useful=(10, 3600),
    ),
    Integer(
        "steps",
        "Steps",
        None,
        "Train for this many steps instead. With the same seed, that gives the same weights.",
        minimum=1,
        maximum=MAX_STEPS,
        advanced=True,
        useful=(10, 10_000),
    ),
    Integer(
        "seed",
        "Random seed",
        0,
        "Decides the first weights and the order of the patches.",
        minimum=0,
        maximum=2**32 - 1,
        live=False,
        advanced=True,
        useful=(0, 20),
    ),
    Switch(
        "augment",
        "Vary the cases",
        True,
        "Turn, bend and relight every patch, so that the cases cannot be learnt by heart.",
        live=False,
        advanced=True,
    ),
    Switch(
        "refit",
        "Finish on all cases",
        True,
        "Once the cases that were kept aside have been scored, train on them too.",
        live=False,
        advanced=True,
    ),
    Switch(
        "gestures",
        "Tune boxes and clicks",
        True,
        "In 2D, give about half of the time to the network behind `auto`.",
        live=False,
        advanced=True,
    ),
)
