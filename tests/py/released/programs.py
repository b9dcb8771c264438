"""The programs of the stored `.mlir` files, each beside its meaning in NumPy and SciPy.

A row is one result: an expression, or a pair of the one that was traced and its reference. `xp` is either library.
The files hold the results in this order, so a table never changes.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

_M = np.array([[4.0, 1, 0], [1, 3, -0.5], [0, -0.5, 2]])
ARGUMENTS = {
    "x": np.array([0.3, 0.85, 0.55]),
    "y": np.array([-1.7, 0.4, 2.6]),
    "z": np.array([1 + 2j, -0.5j, 3], np.complex64),
    "h": np.array([0.5, 1.5, -2], np.float16),
    "i": np.array([2, 0, 1]),
    "j": np.array([5, 3, 6], np.uint8),
    "b": np.array([True, False, True]),
    "M": _M,
    "N": np.arange(9.0).reshape(3, 3) % 4 - 0.75,
    "A": scipy.sparse.csr_array(_M),
    "C": scipy.sparse.coo_array(np.triu(_M) * (1 + 1j)),
    "T": scipy.sparse.coo_array(np.stack([_M, np.triu(_M)])),
    "p": np.arange(4),
    "s": 0.75,
    "n": 3,
    "flag": True,
}


class Program(NamedTuple):
    parameters: str
    rows: list
    dynamic: bool = False


def each(form, names):
    return [form.format(name) for name in names.split()]


_UNARY = """negative positive square abs sign reciprocal sqrt exp expm1 log log1p sin cos tanh asin asinh atan tan sinh
    cosh acos atanh exp2 log2 log10 cbrt deg2rad rad2deg"""
_BINARY = """add subtract multiply divide floor_divide remainder fmod pow maximum minimum atan2 hypot logaddexp copysign
    nextafter equal not_equal less less_equal greater greater_equal"""
_SOFTMAX = "special.softmax(np.where(M != 0, M, -np.inf), axis=1)"

PROGRAMS = {
    "elementwise": Program(
        "x y z h i j b s",
        [
            *each("xp.{}(x)", _UNARY),
            *each("xp.{}(x, y)", _BINARY),
            *each("xp.{}(y)", "floor ceil trunc rint round signbit isnan isinf isfinite nan_to_num"),
            *each("xp.{}(z)", "real imag conj angle"),
            *each("xp.{}(b, y > 0)", "logical_and logical_or logical_xor"),
            *each("xp.bitwise_{}(j, i)", "and or xor left_shift right_shift"),
            *["xp.acosh(x + 1)", "xp.divmod(y, x)[1]", "xp.clip(y, -1, s)", "xp.where(b, x, 2)", "xp.round(x, 1)"],
            *["xp.logical_not(b)", "~j", "y.astype(np.int32)", "h * 2", "z * 1j", "x + True", "s * 2"],
            ("od.rsqrt(x)", "x**-0.5"),
            ("od.erf(y)", "special.erf(y)"),
            ("od.erfc(y)", "special.erfc(y)"),
        ],
    ),
    "shapes": Program(
        "x y i M N s",
        [
            *["N.T", "N.reshape(-1)", "N[1:, ::-2]", "N[i, None, ..., 0]", "xp.permute_dims(N, (1, 0))"],
            *["xp.swapaxes(N, 0, 1)", "xp.matrix_transpose(N)", "xp.squeeze(N[:1], 0)", "xp.expand_dims(x, 1)"],
            *["xp.broadcast_to(x, (2, 3))", "xp.tile(x, 2)", "xp.flip(N, 1)", "xp.take(N, i, axis=1)"],
            *["xp.take_along_axis(N, i[:, None], 1)", "xp.concat([x, y])", "xp.stack([x, y], 1)"],
            *["xp.split(N, 3)[1]", "xp.split(x, [1])[1]", "xp.roll(N, 1, 0)", "xp.pad(x, (1, 2), constant_values=s)"],
            *["xp.diagonal(N, 1)", "xp.full((2,), s)", "xp.zeros((2, 1))", "xp.ones(2, np.int8)", "xp.full_like(x, s)"],
            *["xp.zeros_like(i)", "xp.ones_like(N)", "xp.eye(2, 3, k=1)", "xp.arange(1, 8, 2)", "xp.linspace(0, s, 4)"],
            ("x.at[i].add(y)", "x + y[np.argsort(i)]"),
            ("x.at[1:].set(s)", "np.array([x[0], s, s])"),
        ],
    ),
    "reductions": Program(
        "x y z b M N",
        [
            *each("xp.{}(N, axis=1)", "sum mean max min prod cumsum cumprod var std argmax argmin sort argsort"),
            *["xp.sum(N, keepdims=True)", "xp.var(y, ddof=1)", "xp.any(b)", "xp.all(b)", "xp.linalg.norm(y)"],
            *["xp.linalg.norm(y, 1)", "xp.linalg.norm(N, axis=0)", "xp.linalg.norm(y, np.inf)", "xp.trace(N)"],
            *["M @ N", "xp.vdot(z, z)", "xp.einsum('ij,kj->ik', M, N)", "xp.tensordot(M, N, 1)", "xp.outer(x, y)"],
            ("od.logsumexp(N, axis=0)", "special.logsumexp(N, axis=0)"),
        ],
    ),
    "networks": Program(
        "x y i N n",
        [
            ("od.nn.sigmoid(y)", "special.expit(y)"),
            ("od.nn.softplus(y)", "np.logaddexp(y, 0)"),
            ("od.nn.silu(y)", "y * special.expit(y)"),
            ("od.nn.gelu(y)", "y * special.ndtr(y)"),
            ("od.nn.elu(y)", "np.where(y > 0, y, np.expm1(y))"),
            ("od.nn.relu(y)", "np.maximum(y, 0)"),
            ("od.nn.relu6(3 * y)", "np.clip(3 * y, 0, 6)"),
            ("od.nn.leaky_relu(y)", "np.maximum(y, 0.01 * y)"),
            ("od.nn.softmax(N)", "special.softmax(N, axis=1)"),
            ("od.nn.log_softmax(N, axis=0)", "special.log_softmax(N, axis=0)"),
            ("od.nn.layer_norm(y, x, x)", "(y - y.mean()) / np.sqrt(y.var() + 1e-5) * x + x"),
            ("od.nn.rms_norm(y, x)", "y / np.sqrt(np.mean(y * y) + 1e-6) * x"),
            ("od.nn.one_hot(i, 3) * x", "np.eye(3)[i] * x"),
            ("od.nn.cross_entropy(N, i).mean()", "-special.log_softmax(N, axis=1)[range(3), i].mean()"),
            # Moments, rounded to a step of more than ten standard errors.
            ("od.round(od.random.uniform(n, (50_000,), np.float64, 1, 4).mean(), 1)", "np.float64(2.5)"),
            ("od.round(od.random.normal(od.random.split(n)[1], (50_000,), np.float64).var(), 1)", "np.float64(1)"),
            ("od.round(od.random.bernoulli(n, 0.3, (50_000,)).mean(), 1)", "np.float64(0.3)"),
            ("od.round(od.nn.dropout(od.ones(50_000), 0.5, n).var(), 1)", "np.float64(1)"),
        ],
    ),
    "sparse": Program(
        "x y i p N M A C T",
        [
            *["A @ x", "A * N", "A + C", "A @ A", "xp.sin(A)", "C.T", "A.sum(axis=0)", "T * 2", "T.sum(axis=2)"],
            ("A.nnz", "np.int64(7)"),
            ("A.values", "M[M != 0]"),
            ("A.with_values(A.values + 1)", "M + (M != 0)"),
            ("C.tocsr()", "C"),
            ("A.tocoo()", "A"),
            ("A.to_dense()", "A"),
            ("od.sparse.csr(x, i, p, (3, 3))", "np.eye(3)[i] * x[:, None]"),
            ("od.sparse.coo(x, (i, i), (3, 3))", "np.diag(x[np.argsort(i)])"),
            ("od.sparse.coo(N, (i,), (3, 3))", "N[np.argsort(i)]"),
            ("od.sparse.from_dense(M)", "M"),
            ("od.sparse.diags([x, y[1:]], [0, 1])", "np.diag(x) + np.diag(y[1:], 1)"),
            ("od.sparse.eye(3, 4, 1)", "np.eye(3, 4, 1)"),
            ("od.sparse.kron(A, C)", "np.kron(A, C)"),
            ("od.sparse.sample(A, N @ N.T)", "(M != 0) * (N @ N.T)"),
            ("od.sparse.softmax(A)", _SOFTMAX),
        ],
    ),
    "control": Program(
        "x y N n flag",
        [
            ("od.fori_loop(0, n, lambda k, c: c * y + k, x)", "(x * y * y + 1) * y + 2"),
            ("od.scan(lambda c, row: (c + row, c * row), x, N)[1]", "(x + N.cumsum(0) - N) * N"),
            ("od.scan(lambda c, _: (c * 2, c), x, length=2, reverse=True)[1]", "np.stack([2 * x, x])"),
            ("od.while_loop(lambda c: c.sum() < 10, lambda c: 2 * c, x)", "8 * x"),
            ("od.cond(flag, lambda u: u * y, lambda u: -u, x)", "x * y"),
            ("od.grad(lambda u: od.checkpoint(od.sin)(u).sum())(x)", "np.cos(x)"),
            ("od.grad(lambda u: functions.decorated_rule(u).sum())(x)", "x"),
            ("od.grad(lambda u: od.fori_loop(0, n, lambda _, c: c * u, y).sum())(x)", "3 * x**2 * y"),
        ],
    ),
    "derivatives": Program(
        "x y M N A",
        [
            ("od.grad(functions.product, 1)(x, y)", "2 * x * y"),
            ("od.value_and_grad(functions.cubes)(x)[0]", "np.sum(x**3)"),
            ("od.grad(lambda u: od.sum(u * od.stop_gradient(u)))(x)", "x"),
            ("od.vjp(lambda u: N @ u, x)[1](y)[0]", "y @ N"),
            ("od.jvp(od.sin, [x], [y])[1]", "np.cos(x) * y"),
            ("od.hvp(functions.cubes, [x], [y])[0]", "6 * x * y"),
            ("od.vmap(lambda row, u: row @ u, (1, None))(N, x)", "x @ N"),
            ("od.jacobian(lambda u: N @ (u * u))(x)", "2 * N * x"),
            ("od.hessian(functions.cubes)(x)", "np.diag(6 * x)"),
            ("od.grad(lambda S: x @ (S @ y))(A)", "(M != 0) * np.outer(x, y)"),
        ],
    ),
    "lu": Program(
        "x y N A",
        [
            ("od.linalg.solve(N, y)", "np.linalg.solve(N, y)"),
            ("od.linalg.solve(A, N)", "np.linalg.solve(A, N)"),
            ("od.grad(lambda u: od.linalg.solve(N, u) @ x)(y)", "np.linalg.solve(N.T, x)"),
            (
                "od.grad(lambda S: od.linalg.solve(S, y) @ x)(A)",
                "(A != 0) * -np.outer(np.linalg.solve(A.T, x), np.linalg.solve(A, y))",
            ),
        ],
    ),
    "iterations": Program(
        "y A",
        [
            ("od.linalg.solve(A, y, method='cg', M=lambda r: r / 3)", "np.linalg.solve(A, y)"),
            ("od.linalg.solve(A, y, method='bicgstab', rtol=1e-12, maxiter=50)", "np.linalg.solve(A, y)"),
            ("od.linalg.solve(A, y, method='gmres', M=A)", "np.linalg.solve(A, y)"),
            ("od.linalg.expm_multiply(A, y)", "linalg.expm(A) @ y"),
        ],
    ),
    "dynamic": Program(
        "x N A",
        [
            *["A @ x", "N.mean(axis=0)", "x[1:] - x[:-1]", "N.reshape(x.shape[0] * N.shape[1])", "x / x.shape[0]"],
            *["xp.zeros((x.shape[0], 2))", "xp.arange(x.shape[0])", "xp.concat([x, x])"],
        ],
        dynamic=True,
    ),
}
AT_PRIM_LEVEL = ["lu", "control", "derivatives", "dynamic", "sparse"]


def arguments_of(program):
    return {name: ARGUMENTS[name] for name in program.parameters.split()}


def evaluate(program, is_reference, names):
    return tuple(eval(row if isinstance(row, str) else row[is_reference], names) for row in program.rows)
