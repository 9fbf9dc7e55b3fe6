import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, neural_network
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import core
from core.learning.datasets import DATASETS
from core.learning.problem import make_problem
from core.learning.task import Task
from core.learning.train import fit, make_learner
from core.solving.run import Run
from tests.support.solver_checks import check_solver

CLASSROOM = {"repeat_until_correct": True, "shuffle": False, "step": "row", "epochs": 3}


def built_in(name):
    return DATASETS[name].make()


def tries(name, **settings):
    return core.train(built_in(name), "target", method="perceptron", **CLASSROOM, **settings)


def unscaled(rows=200):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 3)) * [1, 300, 0.01] + 7, columns=[*"abc"])
    return table.assign(y=table @ [2, 0.01, -90] + random.normal(size=rows))


def test_bright_or_dark():
    history = tries("bright-or-dark", bias=False, initial_weights=[0.25] * 4).history[1:4]
    np.testing.assert_allclose(history["S"], [0.25, 0.05, -0.15])
    np.testing.assert_allclose(history["w1"], [0.05, -0.15, -0.15])


def test_and_with_no_bias():
    model = tries("and", bias=False, initial_weights=[0.5, 0.5])
    history = model.history[1:11]
    np.testing.assert_allclose(history["S"], [0.5, 0.3, 0.1, -0.1] * 2 + [-0.2, 0.2])
    after = history[["w1", "w2"]].iloc[[3, 7, 9]]
    np.testing.assert_allclose(after, [[0.5, -0.1], [-0.1, -0.1], [0.1, 0.1]])
    assert "may not be linearly separable" in model.stop_reason


def test_and_with_a_bias():
    model = tries("and", initial_weights=[0.5] * 3)
    sums = [1, 0.6, 0.2, -0.2, 0.4, 0, -0.1, 0.5, -0.1, 0, 0.4, 0]
    np.testing.assert_allclose(model.history["S"][1:13], sums, atol=1e-12)
    np.testing.assert_allclose([model.intercept, *model.coefficients], [-0.3, 0.3, 0.1])
    assert model.stop_reason.startswith("converged")


@pytest.mark.parametrize(
    ("bias", "given", "start"),
    [(True, [2, 3], [0, 2, 3]), (True, [1, 2, 3], [1, 2, 3]), (False, [1, 2, 3], [0, 2, 3])],
)
def test_start_weights_serve_with_a_bias_and_without(bias, given, start):
    solver = make_learner(Task.built_in("and").problem, "perceptron")
    assert Run(solver, {"bias": bias, "initial_weights": given}).state.weights.tolist() == start


def test_start_weights_leave_out_the_bias_of_every_class_or_of_none():
    solver = make_learner(make_problem(built_in("house-prices"), "district", "price"), "logistic")
    assert Run(solver, {"initial_weights": [1, 2, 3]}).state.weights.tolist() == [0, 0, 0, 1, 2, 3]
    with pytest.raises(core.InputError, match="6 numbers with the bias first, or 3 without"):
        Run(solver, {"initial_weights": [1, 2, 3, 4]})


@pytest.mark.parametrize(
    ("name", "method", "settings"),
    [
        ("moons", "perceptron", {"epochs": 8}),
        ("xor", "perceptron", {"epochs": 5, "repeat_until_correct": True}),
        ("house-prices", "linear", {"optimizer": "descent"}),
        (
            "noisy-curve",
            "linear",
            {"optimizer": "descent", "batch_size": 4, "step": "row", "epochs": 3},
        ),
        ("blobs", "logistic", {"batch_size": 1, "epochs": 9}),
        ("moons", "network", {"step": "batch", "epochs": 4}),
    ],
)
def test_the_solver_contract(name, method, settings):
    problem = Task.built_in(name).problem
    numbers = problem.table[problem.features[0]].to_numpy()
    check_solver(
        lambda: make_learner(problem, method), [numbers], settings, {"learning_rate": 0.02}
    )


@pytest.mark.parametrize("is_collinear", [False, True])
@pytest.mark.parametrize("ridge", [0, 0.3])
def test_the_normal_equations_agree_with_scikit_learn(is_collinear, ridge):
    table = unscaled()
    if is_collinear:
        table.insert(0, "d", 2 * table["a"] - table["b"])
    scaler = StandardScaler()
    terms = scaler.fit_transform(table.drop(columns="y"))
    peer = linear_model.Ridge(ridge * len(table)) if ridge else linear_model.LinearRegression()
    peer.fit(terms, table["y"])
    model = core.train(table, "y", method="linear", ridge=ridge)
    np.testing.assert_allclose(model.coefficients, peer.coef_ / scaler.scale_, rtol=1e-8)
    np.testing.assert_allclose(model.predict(table), peer.predict(terms), rtol=1e-8)


@pytest.mark.parametrize(("batch_size", "error"), [(0, 1e-6), (16, 0.01), (1, 0.01)])
def test_descent_reaches_the_same_answer(batch_size, error):
    exact = core.train(unscaled(), "y", method="linear")
    walked = core.train(
        unscaled(), "y", method="linear", optimizer="descent", batch_size=batch_size
    )
    np.testing.assert_allclose(walked.coefficients, exact.coefficients, rtol=error)


@pytest.mark.parametrize("target", ["y", "two", "three"])
@pytest.mark.parametrize("activation", [None, "relu", "tanh", "sigmoid"])
def test_gradients_agree_with_finite_differences(target, activation):
    table = unscaled(40)
    table = table.assign(two=table["a"] > 7, three=pd.qcut(table["y"], 3, [*"lmh"]))
    method = "network" if activation else "linear" if target == "y" else "logistic"
    given = {"hidden": (4, 3), "activation": activation} if activation else {}
    run = Run(make_learner(make_problem(table, target, [*"abc"]), method), {"ridge": 0.1, **given})
    weights = np.random.default_rng(1).normal(size=len(run.state.weights))
    slopes = [
        (
            run.solver.objective(weights + h, run.settings)
            - run.solver.objective(weights - h, run.settings)
        )
        for h in 1e-5 * np.eye(len(weights))
    ]
    gradient = run.solver.gradient(weights, run.settings, run.state.order)
    np.testing.assert_allclose(gradient, np.divide(slopes, 2e-5), rtol=1e-4, atol=1e-4)


def test_a_diverging_run_keeps_its_last_good_step():
    with pytest.warns(RuntimeWarning, match="learning rate of 5 is too large"):
        model = core.train(unscaled(), "y", method="linear", optimizer="descent", learning_rate=5)
    assert np.isfinite(model.predict(unscaled())).all()


@pytest.mark.parametrize("name", [name for name in DATASETS if name != "noisy-curve"])
def test_each_built_in_table_is_learnt_by_its_method(name):
    model = fit(Task.built_in(name).problem, DATASETS[name].method, DATASETS[name].settings)
    least = {"diabetes": 0.45}.get(name, 0.9)
    assert model.history["accuracy" if model.classes else "r2"].iloc[-1] > least


def test_preprocessing_sees_only_training_rows():
    task = Task.built_in("house-prices")
    means = fit(task.problem, "linear", {}).encoding.means
    training = task.table[task.parts == 0]
    assert np.bincount(task.parts).tolist() == [210, 60, 30]
    assert "id" not in means
    assert means["age (years)"] == pytest.approx(training["age (years)"].mean())


def test_groups_stay_in_one_fold():
    table = built_in("blobs").assign(image=np.arange(200) % 7)
    result = core.cross_validate(table, "class", groups="image", folds=3)
    assert pd.Series(result.folds).groupby(table["image"]).nunique().eq(1).all()


def test_a_saved_model_predicts_on_a_new_table(tmp_path):
    table = built_in("house-prices")
    model = core.train(table, "price", degree=2)
    model.save(tmp_path / "model.json")
    again = core.open_model(tmp_path / "model.json")
    np.testing.assert_array_equal(again.predict(table.iloc[:, ::-1]), model.predict(table))
    with pytest.raises(core.InputError, match="no column 'rooms'"):
        again.predict(table.drop(columns="rooms"))
    with pytest.warns(UserWarning, match="'island' unseen"):
        assert np.isfinite(again.predict(table.assign(district="island"))).all()


def test_house_prices(shared_data):
    table = core.open_table(shared_data / "tables" / "house_prices.csv")
    line = core.train(table, "SalePrice", ["1stFlrSF"], "linear")
    assert line.coefficients["1stFlrSF"] == pytest.approx(124.5006, abs=1e-4)
    assert line.intercept == pytest.approx(36173.45, abs=0.01)
    assert line.history["r2"].iloc[-1] == pytest.approx(0.36706, abs=1e-5)
    ours = core.cross_validate(table, "SalePrice")
    terms = pd.get_dummies(table.drop(columns=["Id", "SalePrice"]), dtype=float)
    peer = make_pipeline(StandardScaler(), linear_model.RidgeCV(np.logspace(-2, 4, 20)))
    folds = PredefinedSplit(ours.folds)
    theirs = cross_val_score(peer, terms.fillna(terms.mean()), table["SalePrice"], cv=folds)
    assert ours.scores["r2"].mean() > theirs.mean() - 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("perceptron", linear_model.Perceptron(random_state=0)),
        ("logistic", linear_model.LogisticRegression()),
        ("network", neural_network.MLPClassifier((16,), random_state=0)),
    ],
)
def test_breast_cancer(shared_data, method, peer):
    table = core.open_table(shared_data / "tables" / "breast_cancer.csv")
    ours = core.cross_validate(table, "diagnosis", method=method, folds=10)
    terms, folds = table.drop(columns=["id", "diagnosis"]), PredefinedSplit(ours.folds)
    assert terms.shape[1] == 30
    theirs = cross_val_score(
        make_pipeline(StandardScaler(), peer), terms, table["diagnosis"], cv=folds
    )
    assert ours.scores["accuracy"].mean() > theirs.mean() - 0.01
