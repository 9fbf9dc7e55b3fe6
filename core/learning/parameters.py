"""The parameters that several learners share."""

from core.solving.parameters import Choice, Integer, Number, Numbers, Switch

LEARNING_RATE = Number(
    "learning_rate",
    "Learning rate",
    None,
    "The size of each step downhill. On auto it is found from the data, and adjusted as the run "
    "goes. A number stays as you set it.",
    symbol="η",
    minimum=1e-15,
    maximum=1e6,
    useful=(0.0001, 10),
)
EPOCHS = Integer(
    "epochs",
    "Epochs",
    5000,
    "The most passes through the training rows.",
    minimum=1,
    maximum=1_000_000,
    useful=(1, 10_000),
)
BATCH_SIZE = Integer(
    "batch_size",
    "Batch size",
    None,
    "The rows behind each update: 1 is stochastic descent, and 0 means all of them. Auto is all "
    "for a regression, and 32 for a network.",
    minimum=0,
    maximum=1e9,
    live=False,
    useful=(1, 1000),
)
RIDGE = Number(
    "ridge",
    "Ridge",
    None,
    "The price of large weights. Raise it against overfitting. Biases are free.",
    symbol="λ",
    minimum=0,
    maximum=1e9,
    useful=(1e-6, 100),
)
DEGREE = Integer(
    "degree",
    "Degree",
    1,
    "Add powers and products of the number columns, up to this degree.",
    minimum=1,
    maximum=20,
    live=False,
)
STEP = Choice(
    "step",
    "Step by",
    None,
    "How far one step goes. It changes what you see, and not the result. Auto is an epoch, or a "
    "row for a perceptron on a tiny table.",
    choices=("row", "batch", "epoch"),
    live=False,
)
OPTIMIZER = Choice(
    "optimizer",
    "Solve by",
    "descent",
    "Plain descent follows the gradient. Adam adds momentum, and a rate for each weight.",
    choices=("descent", "adam"),
    live=False,
    advanced=True,
)
BIAS = Switch(
    "bias",
    "Bias",
    True,
    "Add a weight whose input is always 1, so that the line need not pass through the origin.",
    live=False,
    advanced=True,
)
INITIAL_WEIGHTS = Numbers(
    "initial_weights",
    "Start weights",
    None,
    "The weights before the first step, bias first. A bias that is left out starts at 0, and one "
    "that is given counts only while Bias is on. They act on standardised features where that is "
    "on.",
    live=False,
    advanced=True,
)
TOLERANCE = Number(
    "tolerance",
    "Tolerance",
    None,
    "Stop when the weights change by less than this share or, with mini-batches, when the loss "
    "falls by less. 0 runs every epoch.",
    minimum=0,
    maximum=1,
    advanced=True,
    useful=(1e-8, 0.01),
)
STANDARDIZE = Switch(
    "standardize",
    "Standardise",
    None,
    "Give each number column a mean of 0 and a spread of 1. Auto does, unless all are 0 or ±1.",
    live=False,
    advanced=True,
)
SHUFFLE = Switch(
    "shuffle",
    "Shuffle",
    True,
    "Show the rows in a new order each epoch.",
    live=False,
    advanced=True,
)
SEED = Integer(
    "seed",
    "Random seed",
    0,
    "Fixes the random start and the order of the rows.",
    minimum=0,
    maximum=2**31 - 1,
    live=False,
    advanced=True,
    useful=(0, 20),
)
