"""A valid call of every declared op, for the checks and the page that cover them all."""

from typing import NamedTuple

import numpy as np

import opsdialect as od
from opsdialect._frontend.dispatch import apply
from opsdialect.dialects.ops.declare import DECLARATIONS


class Data(NamedTuple):
    """An operand that takes the dtype under study. The other operands of an example are used as they stand."""

    shape: tuple[int, ...]
    is_sparse: bool = False


SCALAR, VECTOR, MATRIX, SPARSE = Data(()), Data((3,)), Data((3, 3)), Data((3, 3), is_sparse=True)
INDICES, KEY = np.array([2, 0, 1]), 7


def doubled_gradient(x):
    identity = od.custom_vjp(lambda x: x)
    identity.defvjp(lambda x: (x, ()), lambda _, g: (g + g,))
    return identity(x)


def doubled_tangent(x):
    identity = od.custom_jvp(lambda x: x)
    identity.defjvp(lambda primals, tangents: (primals[0], tangents[0] + tangents[0]))
    return identity(x)


def with_large_diagonal(a):
    """A sparse matrix stays sparse."""
    return a + 3 * od.sparse.eye(3, dtype=a.dtype)


def solved_by_substitution(a, b):
    lower = with_large_diagonal(a) * od.sparse.from_dense(np.tri(3, dtype=bool)) if hasattr(a, "nnz") else a
    return apply(DECLARATIONS["sparse_solve_triangular"], [lower, b])


def printed(x):
    od.debug.print("{0.shape}", x)
    return ()


def adjoint_of_a_shift(y):
    return od.scipy.sparse.linalg.LinearOperator((3, 3), lambda x: od.roll(x, 1)).rmatvec(y)


EXAMPLES = {
    "adjoint": ([VECTOR], adjoint_of_a_shift),
    "arange": ([SCALAR, SCALAR], {"length": 3}),
    "astype": ([MATRIX], {"dtype": np.dtype(np.complex64)}),
    "at_add": ([MATRIX, MATRIX, INDICES], {"key": "?"}),
    "at_extreme": ([MATRIX, MATRIX, INDICES], {}),
    "at_set": ([MATRIX, MATRIX, INDICES], {"key": "?"}),
    "bernoulli": ([KEY, VECTOR], {}),
    "coordinate": ([SPARSE], {"axis": 1}),
    "betainc": ([2, 3, MATRIX], {}),
    "broadcast_to": ([MATRIX], {"shape": (2, 3, 3)}),
    "checkpoint": ([MATRIX], lambda x: od.checkpoint(od.square)(x)),
    "cholesky": ([MATRIX], lambda a: od.linalg.cholesky(with_large_diagonal(a))),
    "cond": ([np.array(True), MATRIX], lambda flag, x: od.cond(flag, lambda x: x * x, lambda x: x, x)),
    "coo": ([VECTOR, INDICES, INDICES], {"shape": (3, 3)}),
    "cross_entropy": ([MATRIX, INDICES], {}),
    "csr": ([VECTOR, INDICES, np.arange(4)], {"shape": (3, 3)}),
    "custom_jvp": ([MATRIX], doubled_tangent),
    "custom_vjp": ([MATRIX], doubled_gradient),
    "debug_print": ([MATRIX], printed),
    "diags": ([VECTOR], {"offsets": (0,)}),
    "dim": ([MATRIX], {"axis": 0}),
    "dropout": ([MATRIX, 0.5, KEY], {}),
    "einsum": ([MATRIX, MATRIX], {"subscripts": "ij,jk->ik"}),
    "eye": ([], {"N": 3}),
    "fftfreq": ([SCALAR], {"n": 3}),
    "fori_loop": ([MATRIX], lambda x: od.fori_loop(0, 2, lambda _, y: y * x, x)),
    "full": ([SCALAR], {"shape": (3,)}),
    "full_like": ([MATRIX, SCALAR], {}),
    "gammainc": ([2, MATRIX], {}),
    "getitem": ([MATRIX, INDICES], {"key": "?"}),
    "integer_operator": ([2, 3], {"name": "multiply"}),
    "nnz": ([SPARSE], {}),
    "normal": ([KEY], {"shape": (3,)}),
    "one_hot": ([INDICES], {"num_classes": 3}),
    "ones": ([], {"shape": (3,)}),
    "eigs": ([MATRIX], {"k": 1}),
    "eigsh": ([MATRIX], lambda a: od.linalg.eigsh(a + a.T.conj(), 1)),
    "svds": ([MATRIX], {"k": 1}),
    "pad": ([MATRIX, 0], {"pad_width": 1}),
    "least_squares": ([MATRIX, MATRIX, 1e-6], {}),
    "pinv": ([MATRIX, 1e-6], {}),
    "polygamma": ([2, MATRIX], {}),
    "pure_callback": ([MATRIX], lambda x: od.pure_callback(lambda x: x, x, x)),
    "require": ([MATRIX, np.array(True)], {"message": "it must hold"}),
    "reshape": ([MATRIX], {"shape": (9, 1)}),
    "roll": ([MATRIX, 1], {}),
    "root": ([VECTOR], lambda p: od.scipy.optimize.root(lambda x: x - p, p, jac=lambda x: od.eye(3)).x),
    "row_order": ([INDICES], {}),
    "sample": ([SPARSE, MATRIX], {}),
    "scan": ([VECTOR, MATRIX], lambda first, rows: od.scan(lambda y, row: (y * row, y), first, rows)),
    "searchsorted": ([VECTOR, MATRIX], {}),
    "sparse_solve_triangular": ([SPARSE, VECTOR], solved_by_substitution),
    "sliding_windows": ([MATRIX], {"width": 2}),
    "solve": ([MATRIX, VECTOR], lambda a, b: od.linalg.solve(a, b)),
    "solve_function": ([VECTOR], lambda b: od.linalg.solve(lambda x: 2 * x, b, method="cg")),
    "sparse_eye": ([], {"shape": (3, 3)}),
    "split": ([MATRIX], {"sections": 3}),
    "solve_ivp": ([MATRIX], lambda a: od.scipy.integrate.solve_ivp(lambda t, y: -y, (0, 1), a.ravel(), "RK23").y),
    "split_key": ([KEY], {}),
    "sqrtm": ([MATRIX], lambda a: od.scipy.linalg.sqrtm(with_large_diagonal(a))),
    "swapaxes": ([MATRIX], {"axis1": 0, "axis2": 1}),
    "take": ([MATRIX, INDICES], {"axis": 0}),
    "take_along_axis": ([MATRIX, INDICES[:, None]], {}),
    "tile": ([MATRIX], {"reps": 2}),
    "to_coo": ([SPARSE], {}),
    "to_csr": ([SPARSE], {}),
    "uniform": ([KEY, 0.0, 1.0], {"shape": (3,)}),
    "values": ([SPARSE], {}),
    "where": ([np.eye(3, dtype=bool), MATRIX, MATRIX], {}),
    "while_loop": ([MATRIX], lambda x: od.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, c[1] * x), (0, x))[1]),
    "with_values": ([SPARSE, Data((6,))], {}),
    "zeros": ([], {"shape": (3,)}),
    **{name: ([1, MATRIX], {}) for name in ("hankel1", "hankel2", "iv", "jv", "kv", "yv")},
    # These have long formulas, which compile sooner for scalars.
    **{name: ([SCALAR, SCALAR], {}) for name in ("beta", "betaln", "comb")},
    **{name: ([SCALAR], {}) for name in ("digamma", "erfcx", "gamma", "log_ndtr", "ndtr", "special_erfc", "wofz")},
}
"""Operands, then attributes or a function that calls the op.

An op that takes a square matrix for each operand without a default needs no row.
"""


def example_of(name):
    if name in EXAMPLES:
        return EXAMPLES[name]
    declaration = DECLARATIONS[name]
    parameters = declaration.signature.parameters.values()
    count = sum(2 if p.kind is p.VAR_POSITIONAL else p.default is p.empty for p in parameters)
    return declaration.split(declaration.signature.bind(*[MATRIX] * count))


def draw(rng, data, dtype, format=None):
    """Numbers in (0, 1), where most functions are defined. A sparse matrix has six entries."""
    values = rng.uniform(0.1, 0.9, data.shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(0.1, 0.9, data.shape)
    values = np.asarray(values, dtype)
    if not (format or data.is_sparse):
        return values
    rows, columns = np.triu_indices(3)
    if format == "coo":
        return od.sparse.coo(values[rows, columns], (rows, columns), data.shape)
    return od.sparse.csr(values[rows, columns], columns, np.array([0, 3, 5, 6]), data.shape)


def call_of(name, dtype):
    """The op as a function of its example's data, and what those data are."""
    declaration, (operands, params) = DECLARATIONS[name], example_of(name)
    data = [operand for operand in operands if isinstance(operand, Data)]
    if not data and "dtype" in declaration.signature.parameters:
        params = {**params, "dtype": np.dtype(dtype)}

    def call(*arrays):
        given = iter(arrays)
        filled = [next(given) if isinstance(x, Data) else x for x in operands]
        results = params(*filled) if callable(params) else apply(declaration, filled, params)
        return results if isinstance(results, tuple) else (results,)

    return call, data


def accepts(call, *arrays):
    """By the type rule alone: nothing is compiled."""
    try:
        od.jit(call).lower(*arrays)
    except (TypeError, ValueError, IndexError):
        return False
    return True


def takes(name, dtype):
    call, data = call_of(name, dtype)
    return accepts(call, *(draw(np.random.default_rng(0), operand, dtype) for operand in data))
