import numpy as np
import pytest
from scipy.optimize import linprog

from logitshape.solver.multinomial import rival_margins
from logitshape.solver.separation import find_separation


def separated_by_linear_programming(terms, codes, n_classes):
    """Raise as many constraints as possible to 1, with none below 0."""
    design, classes = np.vstack((np.ones(len(codes)), terms)), np.eye(n_classes)[:, 1:]
    constraints = np.array(
        [
            np.outer(classes[code] - classes[(code + shift) % n_classes], row).ravel()
            for shift in range(1, n_classes)
            for code, row in zip(codes, design.T, strict=True)
        ]
    )
    count, size = constraints.shape
    cost, bounds = [0] * size + [-1] * count, [(None, None)] * size + [(0, 1)] * count
    result = linprog(cost, np.hstack((-constraints, np.eye(count))), np.zeros(count), bounds=bounds)
    return result.x[size:] > 0.5


def small_problem(seed, n_classes):
    rng = np.random.default_rng(seed)
    size, rows = rng.integers(1, 5), rng.integers(6, 30)
    terms = rng.integers(rng.integers(2, 6), size=(size, rows)).astype(float)
    scores = rng.normal(size=(n_classes, size)) @ (terms - terms.mean())
    codes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    codes[:n_classes] = np.arange(n_classes)
    return terms, codes


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_against_linear_programming(n_classes):
    kinds = set()
    for seed in range(60):
        terms, codes = small_problem(seed, n_classes)
        expected = separated_by_linear_programming(terms, codes, n_classes)
        kinds.add((expected.any(), expected.all()))
        found = find_separation(terms, codes, n_classes)
        assert (found is not None) == expected.any()
        if found is not None:
            assert found.separated.tolist() == expected.tolist()
            direction = found.direction.reshape(n_classes - 1, -1)
            centred = terms - found.centre[:, None]
            margins = rival_margins(direction[:, :1] + direction[:, 1:] @ centred, codes).ravel()
            assert np.sign((margins / margins.max()).round(9)).tolist() == expected.tolist()
    assert {(False, False), (True, False)} <= kinds


@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_rows(n_classes):
    rng = np.random.default_rng(0)
    terms, codes = rng.normal(size=(3, 40_000)), rng.integers(n_classes, size=40_000)
    terms[2], codes[:3] = np.arange(40_000) < 3, [0, 0, 0]
    separated = find_separation(terms, codes, n_classes).separated.reshape(n_classes - 1, -1)
    assert (separated == terms[2]).all()
    terms[2, 3:6], codes[3:6] = 1, [1, n_classes - 1, 0]
    assert find_separation(terms, codes, n_classes) is None
