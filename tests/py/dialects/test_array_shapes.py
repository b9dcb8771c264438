"""Joining, rearranging and making arrays, against NumPy."""

import numpy as np
import pytest
from array_cases import assert_near, check_derivatives, check_values
from support import FORMATS, assert_equal, normal, random_sparse, whole_numbers

import opsdialect as od

INDICES = np.array([[2, 0], [-1, 0], [1, 1], [0, -3]])

# For a matrix of 4 by 3.
STAY_SPARSE = {
    "concat": lambda xp, x: xp.concat([x, x * 2, x]),
    "concat of columns": lambda xp, x: xp.concat((x, x[:, 1:]), axis=-1),
    "concat of all": lambda xp, x: xp.concat([x, x.T], axis=None),
    "stack": lambda xp, x: xp.stack([x, x * 3], axis=1),
    "split": lambda xp, x: xp.split(x, 2)[1],
    "split at indices": lambda xp, x: xp.split(x, np.array([1, -1, 9]), axis=1)[1],
    "squeeze": lambda xp, x: xp.squeeze(x[None, :, :1], axis=(0, 2)),
    "expand_dims": lambda xp, x: xp.expand_dims(x, (0, -1)),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x, (2, *x.shape)),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 3)),
    "roll": lambda xp, x: xp.roll(x, (1, -7), axis=(0, 1)),
    "roll of all": lambda xp, x: xp.roll(x, 5),
    "flip": lambda xp, x: xp.flip(x, 1),
    "pad": lambda xp, x: xp.pad(x, ((1, 0), (2, 3))),
    "pad by reflection": lambda xp, x: xp.pad(x, (5, 1), mode="reflect"),
    "take": lambda xp, x: xp.take(x, INDICES[:, 0], axis=1),
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "permute_dims": lambda xp, x: xp.permute_dims(x, (1, 0)).swapaxes(0, 1),
    "zeros_like": lambda xp, x: xp.zeros_like(x, dtype=np.int8),
}
BECOME_DENSE = {
    "take_along_axis": lambda xp, x: xp.take_along_axis(x, INDICES, axis=1),
    "diagonal": lambda xp, x: xp.diagonal(x, -2),
    "trace": lambda xp, x: x.trace(1),
}
DENSE = {
    **{mode: lambda xp, x, mode=mode: xp.pad(x, (7, 2), mode) for mode in ("edge", "wrap", "symmetric")},
    "pad with a value": lambda xp, x: xp.pad(x, 1, constant_values=1),
    "pad with values": lambda xp, x: xp.pad(x, 1, constant_values=((1, 2), (3, 4))),
    "take of nothing": lambda xp, x: xp.take(x, [], axis=0),
    "promotion": lambda xp, x: xp.concat([x, xp.ones_like(x, dtype=np.float32)]),
    "take of all": lambda xp, x: x.take(INDICES),
    "full_like": lambda xp, x: xp.full_like(x, 1.5),
    "diagonal of a batch": lambda xp, x: xp.stack([x, x], axis=1).diagonal(1, 2, 0),
    "made from extents": lambda xp, x: xp.eye(*x.shape, k=1) + xp.arange(x.shape[1]) + xp.linspace(0, 1, x.shape[1]),
}
EVERYTHING = STAY_SPARSE | BECOME_DENSE | DENSE


@pytest.mark.parametrize(("dtype", "dynamic"), [("bool", False), ("float16", False), ("complex128", True)])
def test_values_and_dtypes(dtype, dynamic, rng):
    check_values(EVERYTHING, (normal if dynamic else whole_numbers)(rng, (4, 3), dtype), dynamic=dynamic)


@pytest.mark.parametrize(("format", "dynamic"), list(zip(FORMATS, [False, True])))
def test_sparse_arrays_stay_sparse(format, dynamic, rng):
    A = od.asarray(random_sparse(rng, (4, 3), format=format, density=0.6))
    results = check_values(STAY_SPARSE | BECOME_DENSE, A, dynamic=dynamic)
    assert {name for name, result in results.items() if isinstance(result, od.SparseArray)} == set(STAY_SPARSE)
    assert {results[name].format for name in STAY_SPARSE if results[name].ndim > 1} == {format}


def test_dense_trailing_axes(rng):
    A = od.sparse.coo(normal(rng, (2, 3)), [[0, 2]], (4, 3))
    names = ["concat", "concat of columns", "stack", "tile", "roll", "pad", "diagonal"]
    check_values({name: EVERYTHING[name] for name in names}, A)


@pytest.mark.parametrize(("shape", "dynamic"), [((0, 3), False), ((2, 0), True), ((1, 1), False)])
def test_empty_and_unit_extents(shape, dynamic):
    names = ["concat", "concat of all", "stack", "tile", "roll", "flip", "pad with a value", "diagonal", "trace"]
    check_values({name: EVERYTHING[name] for name in names}, np.ones(shape), dynamic=dynamic)


@pytest.mark.parametrize(
    "name", ["concat of columns", "tile", "roll", "pad by reflection", "take_along_axis", "diagonal"]
)
def test_derivatives(name, rng):
    check_derivatives({name: EVERYTHING[name]}, normal(rng, (4, 3), complex), rng)


def test_sparse_derivatives(rng):
    A = od.asarray(random_sparse(rng, (4, 3), density=0.8))
    check_derivatives({name: EVERYTHING[name] for name in ("concat of columns", "roll", "trace")}, A, rng)


def test_making_arrays():
    cases = [
        lambda xp: xp.zeros((2, 0)),
        lambda xp: xp.ones(3, bool),
        lambda xp: xp.full((2, 2), 7),
        lambda xp: xp.full((2, 2), np.array([1j, 2]), np.complex64),
        lambda xp: xp.ones_like(np.float32(3), shape=(2,)),
        lambda xp: xp.eye(2, 4, -1, int),
        lambda xp: xp.arange(5),
        lambda xp: xp.arange(5, 0),
        lambda xp: xp.arange(2.5),
        lambda xp: xp.arange(1, 1.3, 0.1),
        lambda xp: xp.arange(9, 0, -4, dtype=np.uint8),
        lambda xp: xp.arange(0, 5, 1.5, dtype=int),
        lambda xp: xp.arange(np.float32(3)),
        lambda xp: xp.linspace(0, 1),
        lambda xp: xp.linspace(2, 3, 1),
        lambda xp: xp.linspace(2, 3, 0),
        lambda xp: xp.linspace(-5, 4, 5, dtype=int),
        lambda xp: xp.linspace(np.float32([0, 1]), 2j, 3, endpoint=False, axis=1),
    ]
    for dynamic in (False, True):
        check_values(dict(enumerate(cases)), dynamic=dynamic)
    for case in cases[2], cases[9], cases[13]:
        assert_near(case(od), case(np), "outside a trace")


def test_made_arrays_are_traced_and_take_the_entry_count(rng):
    def function(A, n):
        return A.with_values(od.arange(A.nnz) + od.ones(A.nnz)), od.zeros(3).at[n].set(1), od.arange(1, n, 0.25)

    A = od.asarray(random_sparse(rng, (5, 5)))
    numbered, unit, steps = od.jit(function)(A, 2)
    assert_equal(numbered.values, np.arange(A.nnz) + 1.0)
    assert_equal(unit, np.eye(3)[2])
    assert_equal(steps, np.arange(1, 2, 0.25))


def test_made_arrays_are_differentiable():
    gradient = od.grad(lambda a, b: od.linspace(a, b, 5)[1] + od.full(3, a).sum(), argnums=(0, 1))(0.0, 1.0)
    assert gradient == (3.75, 0.25)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda A, x: od.concat([]), ValueError, "at least one"),
        (lambda A, x: od.concat([x, x.T]), ValueError, "every extent but that of axis 0"),
        (lambda A, x: od.concat([A, x]), TypeError, "from_dense"),
        (lambda A, x: od.stack([x, x[0]]), ValueError, "agree in shape"),
        (lambda A, x: od.split(x, 2, axis=1), ValueError, "3 does not split into 2"),
        (lambda A, x: od.squeeze(x, 0), ValueError, "axis 0 has 2"),
        (lambda A, x: od.broadcast_to(A, (2, 4)), ValueError, "does not broadcast"),
        (lambda A, x: od.roll(x, 0.5), TypeError, "a shift is an integer"),
        (lambda A, x: od.pad(x, 1, "mean"), ValueError, "one of constant, edge"),
        (lambda A, x: od.pad(x, -1), ValueError, "negative"),
        (lambda A, x: od.pad(A, 1, constant_values=1), ValueError, "to_dense"),
        (lambda A, x: od.take(x, [6]), IndexError, "index 6 is out of bounds"),
        (lambda A, x: od.take_along_axis(x, [0]), ValueError, "as many axes"),
        (lambda A, x: od.ones_like(A), TypeError, "would not be sparse"),
        (lambda A, x: od.arange(0, 1, 0), ValueError, "in steps of 0"),
        (lambda A, x: od.zeros(1.5), TypeError, "made of integers"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(od.sparse.coo([1.0], [[0], [1]], (2, 3)), np.ones((2, 3)))
