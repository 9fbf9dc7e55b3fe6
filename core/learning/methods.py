"""The learners. A new one is a row here."""

from core.solving.catalogue import Method

METHODS = {
    "perceptron": Method(
        "Perceptron",
        "One unit that corrects itself after each mistake. For two classes.",
        "core.learning.learners.perceptron:Perceptron",
    ),
    "linear": Method(
        "Linear regression",
        "Predicts a number as a weighted sum of the features.",
        "core.learning.learners.linear:Linear",
    ),
    "logistic": Method(
        "Logistic regression",
        "Gives the probability of each class, with straight boundaries.",
        "core.learning.learners.logistic:Logistic",
    ),
    "network": Method(
        "Network",
        "Hidden layers let it bend. For classes or numbers.",
        "core.learning.learners.network:Network",
    ),
}
