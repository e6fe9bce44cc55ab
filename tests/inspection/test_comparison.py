from dataclasses import astuple

import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, likelihood_ratio_test
from logitshape.errors import FitWarning, InputError, ParameterError
from tests.model.examples import births

X, Y = births()
FULL = LogisticModel().fit(X, Y)


@pytest.mark.parametrize(
    ("reduced", "columns"),
    [
        (LogisticModel(), X[["lwt"]]),
        (LogisticModel(reference=1), X[["lwt"]].to_numpy()),
        (make_pipeline(LogisticModel()), X[["lwt"]].add_suffix("_renamed")),
    ],
)
def test_against_r(reduced, columns):
    # f <- glm(low ~ age + lwt + race + ftv, binomial, b)
    # anova(update(f, . ~ lwt), f, test = "LRT")
    test = likelihood_ratio_test(reduced.fit(columns, Y), FULL)
    assert astuple(test) == pytest.approx((6.11776268324, 4, 0.19052460406))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X[["lwt"]][1:], Y[1:]), "reduced on 188, and full on 189"),
        ((X[["lwt"]], Y.to_numpy()[::-1]), "different rows, outcomes or weights"),
        ((X[["lwt"]], Y, X["age"]), "different rows, outcomes or weights"),
        ((X[["lwt"]].replace(182, 183), Y), "'lwt' has a mean of"),
        ((X, Y), "smaller model first"),
    ],
)
def test_models_that_cannot_be_compared(data, message):
    with pytest.raises(InputError, match=message):
        likelihood_ratio_test(LogisticModel().fit(*data), FULL)


def test_models_that_are_not_nested():
    with pytest.warns(FitWarning, match="lacks 'root'"):
        likelihood_ratio_test(LogisticModel().fit(X["lwt"].rename("root") ** 0.5, Y), FULL)


def test_other_objects_are_refused():
    with pytest.raises(NotFittedError):
        likelihood_ratio_test(LogisticModel(), FULL)
    with pytest.raises(ParameterError, match="full must be a LogisticModel"):
        likelihood_ratio_test(FULL, 222.5)
    with pytest.raises(ParameterError, match="firth"):
        likelihood_ratio_test(LogisticModel(firth=True).fit(X[["lwt"]], Y), FULL)
