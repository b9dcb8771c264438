"""Normalisations, losses and dropout, against their formulas in NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special
from array_cases import assert_near, check_derivatives, check_values, from_text
from support import assert_close, assert_equal, normal, random_sparse

import opsdialect as od

LABELS = np.array([2, 0, 1, 2])
WEIGHT, BIAS = np.float16([0.5, -1, 2]), np.float16([1, 0, -3])


def layer_norm(x, weight=1, bias=0, axis=-1, eps=1e-5):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + eps) * weight + bias


def rms_norm(x, weight=1, axis=-1, eps=1e-6):
    return x / np.sqrt(np.mean(abs(x) ** 2, axis, keepdims=True) + eps) * weight


def one_hot(labels, num_classes, dtype=float, axis=-1):
    return np.moveaxis(np.eye(num_classes, dtype=dtype)[labels], -1, axis)


def cross_entropy(logits, labels, axis=-1, reduction="mean", ignore_index=None):
    weights = labels if labels.dtype.kind == "f" else one_hot(labels, logits.shape[axis], logits.dtype, axis)
    losses = -np.sum(weights * scipy.special.log_softmax(logits, axis), axis)
    losses = losses if ignore_index is None else losses[labels != ignore_index]
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](losses)


def either(reference):
    return lambda xp, *args, **options: (getattr(od.nn, reference.__name__) if xp is od else reference)(
        *args, **options
    )


NORMS = {
    "layer_norm": lambda xp, x: either(layer_norm)(xp, x, WEIGHT, BIAS),
    "layer_norm of all": lambda xp, x: either(layer_norm)(xp, x, axis=(0, 1), eps=0.1),
    "rms_norm": lambda xp, x: either(rms_norm)(xp, x, WEIGHT),
    "rms_norm of columns": lambda xp, x: either(rms_norm)(xp, x, axis=0),
}
LOSSES = {
    "mean": lambda xp, x: either(cross_entropy)(xp, x, LABELS),
    "none": lambda xp, x: either(cross_entropy)(xp, x.T, LABELS, axis=0, reduction="none"),
    "ignored": lambda xp, x: either(cross_entropy)(xp, x, LABELS, ignore_index=2),
    "soft": lambda xp, x: either(cross_entropy)(xp, x, x * x, reduction="sum"),
    "one_hot": lambda xp, x: either(one_hot)(xp, LABELS, x.shape[1], dtype=x.dtype, axis=0),
}


@pytest.mark.parametrize(("dtype", "dynamic"), [("float16", False), ("float32", False), ("float64", True)])
def test_values_and_dtypes(dtype, dynamic, rng):
    check_values(NORMS | LOSSES, normal(rng, (4, 3), dtype), dynamic=dynamic)


def test_derivatives(rng):
    check_derivatives({name: NORMS[name] for name in ("layer_norm", "rms_norm")}, normal(rng, (4, 3), complex), rng)
    check_derivatives({name: LOSSES[name] for name in ("ignored", "soft")}, normal(rng, (4, 3)), rng)


def test_rms_norm_keeps_a_pattern(rng):
    A = od.asarray(random_sparse(rng, (4, 3), density=0.6))
    assert check_values({"rms_norm": NORMS["rms_norm"]}, A)["rms_norm"].nnz == A.nnz


def test_masked_logits_and_ignored_labels_give_no_nan():
    logits = np.array([[0, -np.inf, 0], [1000, 0, -1000]])
    value, gradient = od.value_and_grad(lambda x: od.nn.cross_entropy(x, [0, -100], ignore_index=-100))(logits)
    assert_close(value, np.log(2))
    assert_equal(gradient, np.array([[-0.5, 0, 0.5], [0, 0, 0]]))


def test_a_stray_label_has_no_hot_element():
    assert_equal(od.nn.one_hot([-1, 1, 2], 2), np.array([[0.0, 0], [0, 1], [0, 0]]))


def test_dropout(rng):
    x, A = normal(rng, (50, 40), np.float32), od.asarray(random_sparse(rng, (9, 9)))

    @od.jit
    def drop(x, A, rate, key):
        gradient = od.grad(lambda x: od.nn.dropout(x, rate, key).sum())(x)
        return od.nn.dropout(x, rate, key), gradient, od.nn.dropout(A, rate=rate, key=key)

    dropped, gradient, sparse = drop(x, A, 0.25, 5)
    stays = od.random.bernoulli(5, 0.75, x.shape)
    assert_equal(dropped, np.where(stays, x / 0.75, 0))
    assert_near(gradient, stays / np.float32(0.75), "gradient")
    assert_equal(sparse.values, np.where(stays.ravel()[: A.nnz], A.values / 0.75, 0))
    assert_equal(from_text(lambda x: od.nn.dropout(x, 0.25, 5), x)(x), dropped)
    assert_equal(drop(x, A, 0.0, 6)[0], x)
    assert not any(result.any() for result in drop(x, A, 1.0, 6)[:2])
    with pytest.raises(ValueError, match="from 0 to 1"):
        drop(x, A, 1.5, 6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: od.nn.cross_entropy(x, [0, 3]), IndexError, "label 3 is out of range for 3 classes"),
        (lambda x: od.nn.cross_entropy(x, [0, 1, 2]), ValueError, r"have the shape \(2,\)"),
        (lambda x: od.nn.cross_entropy(x, [0, 1], reduction="max"), ValueError, "'none', 'sum' or 'mean'"),
        (lambda x: od.nn.one_hot(x, 3), TypeError, "integers"),
        (lambda x: od.nn.layer_norm(x, np.ones(2)), ValueError, "does not broadcast"),
        (lambda x: od.nn.layer_norm(od.sparse.eye(2)), TypeError, "to_dense"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


@pytest.mark.parametrize(("dtype", "size"), [(np.float32, 1e20), (np.float32, 1e37), (np.float64, 1e300)])
def test_norms_of_lines_whose_squares_overflow(dtype, size):
    x = np.array([[1, -2, 3], [1, -2, 3]]) * [[size], [1]]
    unit, centred = np.array([1, -2, 3]), np.array([1, -8, 7]) / 3
    for norm, line in ((od.nn.rms_norm, unit), (od.nn.layer_norm, centred)):
        expected = np.tile(line / np.sqrt(np.mean(line**2)), (2, 1))
        np.testing.assert_allclose(norm(x.astype(dtype), eps=0), expected, 8 * np.finfo(dtype).eps)
