"""Wrote the files of this folder. It needs version 0.1.0 (commit 0cac0d0), and is never run with a later one:

cd RELEASE && PYTHONPATH=.:CHECKOUT/tests/py python -m released.write
"""

import contextlib
import functools
import os
import pickle
from pathlib import Path

import cloudpickle
import emulator
import ml_dtypes
import numpy as np
import scipy.sparse

import opsdialect as od
from opsdialect import _sparse_array
from opsdialect._cli import opt
from opsdialect.dialects import ops
from opsdialect.runtime import cuda
from released import functions, programs

HERE = Path(__file__).parent
M = programs.ARGUMENTS["M"]


def write_programs():
    for name, program in programs.PROGRAMS.items():
        arguments = programs.arguments_of(program)

        def main(*traced, program=program, arguments=arguments):
            names = {"xp": od, "od": od, "np": np, "functions": functions, **dict(zip(arguments, traced))}
            return programs.evaluate(program, False, names)

        lowered = od.jit(main, dynamic=program.dynamic).lower(*arguments.values())
        Path(f"ops/{name}.mlir").write_text(lowered.mlir())
        opt.main([f"ops/{name}.mlir", "--print-op-generic", "-o", f"generic/{name}.mlir"])
        if name in programs.AT_PRIM_LEVEL:
            Path(f"prim/{name}.mlir").write_text(lowered.mlir("prim"))
    Path("ops.txt").write_text("".join(sorted(f"{op.name}\n" for op in ops.dialect().operations)))


class FirstLayout:
    """The release reads this layout, which earlier commits wrote."""

    def __reduce__(self):
        return _sparse_array._unpickle_v1, ("csr", M.shape, [n.astype(np.int32) for n in M.nonzero()], M[M != 0])


def arrays():
    A, (rows, columns), values = od.asarray(scipy.sparse.csr_array(M)), M.nonzero(), M[M != 0]
    return {
        "csr": A,
        "shared": A.with_values(2 * values),
        "coo": od.sparse.coo((1j * values).astype(np.complex64), (rows, columns), (3, 3)),
        "batched": od.sparse.coo(np.tile(values, 2), np.stack([M, M]).nonzero(), (2, 3, 3)),
        "batched csr": od.sparse.coo(np.tile(values, 2), np.stack([M, M]).nonzero(), (2, 3, 3)).tocsr(),
        "trailing": od.sparse.coo(np.outer(values, [1, 2]), (rows, columns), (3, 3, 2)),
        "vector": od.sparse.coo(np.array([7], np.int8), [[1]], (3,)),
        "empty": od.asarray(scipy.sparse.csr_array((2, 0), dtype=bool)),
        "bfloat16": A.with_values(values.astype(ml_dtypes.bfloat16)),
        "first layout": FirstLayout(),
    }


def compiled():
    rule = od.custom_vjp(functions.identity)
    rule.defvjp(functions.keep, functions.times_kept)
    return {
        "jit": od.jit(functions.cubes),
        "static": od.jit(functions.power, static_argnums=1),
        "dynamic": od.jit(functions.cubes, dynamic=True),
        "cpu": od.jit(functions.cubes, device="cpu"),
        "cuda": od.jit(functions.cubes, device="cuda"),
        "decorated": functions.decorated,
        "partial": od.jit(functools.partial(od.sum, axis=0)),
        "grad": od.jit(od.grad(functions.product, argnums=(0, 1))),
        "aux": od.jit(od.grad(functions.cubes_and_double, 0, True)),
        "value_and_grad": od.jit(od.value_and_grad(functions.cubes)),
        "vmap": od.jit(od.vmap(functions.product, in_axes=(1, None), out_axes=0)),
        "jacobian": od.jit(od.jacobian(od.sin)),
        "hessian": od.jit(od.hessian(f=functions.cubes, argnums=0)),
        "checkpoint": od.jit(od.checkpoint(functions.cubes)),
        "nested": od.jit(od.vmap(od.grad(od.checkpoint(od.jit(functions.cubes))))),
        "custom_vjp": rule,
        "custom_vjp without a rule": od.custom_vjp(functions.identity),
        "rule": od.jit(od.jacobian(rule)),
        "decorated rule": od.jit(od.jacobian(functions.decorated_rule)),
    }


def others():
    Path("wave.mlir").write_text(od.jit(od.sin, dynamic=True).lower(M[0]).mlir())
    module = od.load("wave.mlir")
    os.remove("wave.mlir")
    public = {
        f"{space.__name__}.{name}": getattr(space, name)
        for space in (od, od.linalg, od.nn, od.random, od.sparse)
        for name in space.__all__
        if callable(getattr(space, name))
    }
    return {
        "module": module,
        "function": module.main,
        "gradient": od.jit(od.jacobian(module.main)),
        "public": public,
        "error": od.ConvergenceError("no luck", 0.5, 7),
        "device error": cuda.DeviceError("no GPU"),
        "method": od.asarray(scipy.sparse.csr_array(M)).to_dense,
    }


def on_device():
    return {"dense": od.asarray(M, device="cuda"), "sparse": od.asarray(scipy.sparse.csr_array(M), device="cuda")}


def write_pickles():
    cuda._device = cuda.Device(emulator.Driver({}))
    for kind in (arrays, compiled, others, on_device):
        for protocol in (2, 5):
            Path(f"pickles/{kind.__name__}.{protocol}.pickle").write_bytes(pickle.dumps(kind(), protocol))
    by_value = od.jit(od.grad(lambda x: od.sum(od.nn.relu(x) ** 3)))
    Path("pickles/lambda.cloudpickle").write_bytes(cloudpickle.dumps(by_value))


if __name__ == "__main__":
    assert od.__version__ == "0.1.0" and HERE.parents[2] not in Path(od.__file__).resolve().parents, od.__file__
    with contextlib.chdir(HERE):
        for folder in ("ops", "generic", "prim", "pickles"):
            Path(folder).mkdir(exist_ok=True)
        write_pickles()
        write_programs()
