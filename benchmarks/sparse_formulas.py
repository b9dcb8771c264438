"""The sparse formulas that `memory` and `balance` run. Each takes a matrix and then dense operands."""

import opsdialect as od


def spmm(A, x):
    return A @ x


def sddmm(A, x, y):
    return A * (x @ y.T)


def attention(A, q, k, v):
    return od.sparse.softmax(A * (q @ k.T)) @ v


DENSE_OPERANDS = {spmm: 1, sddmm: 2, attention: 3}
