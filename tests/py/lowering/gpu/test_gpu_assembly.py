"""NVIDIA's assembler accepts every op and its gradient, and the usual kernels fit in registers."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from op_examples import call_of, draw
from references import REFERENCES
from support import from_benchmarks, random_sparse

import opsdialect as od
from opsdialect.dialects.ops.declare import DECLARATIONS
from opsdialect.scipy import special

pytestmark = pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas, NVIDIA's assembler")
EVERYDAY = from_benchmarks("everyday.programs").PROGRAMS


def assemble(function, arguments, arch, folder):
    """Gives the bytes that each kernel spills."""
    ptx = od.jit(function).lower(*arguments).ptx(arch)
    # Without a rounding mode, the assembler may fuse a product into a sum.
    assert not re.search(r"\.approx|\.ftz|\.extern|div\.full|\b(add|sub|mul)\.f(32|64)", ptx)
    (folder / "kernels.ptx").write_text(ptx)
    done = subprocess.run(["ptxas", "-v", f"-arch={arch}", "kernels.ptx"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    spills = [int(count) for count in re.findall(r"(\d+) bytes spill stores", done.stderr)]
    assert len(spills) == ptx.count(".entry") > 0
    return spills


def with_gradient(name, x):
    """Nothing, if the op does not take the dtype."""
    declaration = DECLARATIONS[name]
    function = getattr(getattr(od, declaration.namespace) if declaration.namespace else od, name)
    count = sum(parameter.default is parameter.empty for parameter in declaration.outline.parameters.values())

    def applied(x):
        return function(*[x != 0, x, -x][:count] if name == "where" else [x, x + 1, x + 2][:count])

    try:
        value = applied(x)
    except TypeError:
        return None
    return (value, od.vjp(applied, x)[1](value)) if {x.dtype.kind, value.dtype.kind} <= {"f", "c"} else value


@pytest.mark.parametrize(("dtype", "arch"), [("float32", "sm_80"), ("complex128", "sm_90"), ("int16", "sm_100")])
@pytest.mark.sampled(3)
def test_every_elementwise_op_and_its_gradient(dtype, arch, tmp_path):
    def everything(xs):
        results = {name: with_gradient(name, x) for name, x in zip(REFERENCES, xs)}
        assert sum(result is not None for result in results.values()) > len(results) / 2
        return results

    # Different lengths keep the kernels apart, and small.
    assemble(everything, [[np.ones(64 + 4 * n, dtype) for n in range(len(REFERENCES))]], arch, tmp_path)


def test_the_special_functions_and_their_gradients(tmp_path):
    names = ["gamma", "gammaln", "digamma", "erfcx", "erfinv", "log_ndtr", "ndtri", "j1", "i1", "i1e"]

    def everything(xs):
        return [od.hvp(lambda x, name=name: getattr(special, name)(x).sum(), (x,), (x,)) for name, x in zip(names, xs)]

    assemble(everything, [[np.ones(64 + 4 * n, np.float32) for n in range(len(names))]], "sm_90", tmp_path)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100"])
@pytest.mark.sampled(3)
def test_the_benchmarks_kernels_do_not_spill(arch, rng, tmp_path):
    def attention(q, k, v, a):
        return od.sum((od.sparse.softmax(a * (q @ k.T)) @ v) ** 2)

    def workloads(x, y, flat, square, a, features, z, vector):
        value, pullback = od.vjp(od.remainder, x, y)
        return (
            (value, pullback(x)),
            od.value_and_grad(lambda x: od.sum(od.abs((x * 2 + 1) / 3 - 0.5) * od.tanh(x)))(flat),
            od.value_and_grad(lambda z, x: od.sum(od.abs(od.tanh(od.sin(z) * 0.5) @ x) ** 2), (0, 1))(z, vector),
            od.value_and_grad(attention, (0, 1, 2))(*features, a),
            square @ square,
            od.linalg.solve(z, vector, method="cg"),
        )

    dense = [np.ones(shape, np.float32) for shape in ((4096, 1024), 1024, 100_000, (512, 512))]
    a, z = (od.asarray(random_sparse(rng, (n, n), dtype)) for n, dtype in ((200, np.float32), (300, np.complex64)))
    features = [np.ones((200, 32), np.float32) for _ in range(3)]
    assert not any(assemble(workloads, [*dense, a, features, z, np.ones(300, np.complex64)], arch, tmp_path))


@pytest.mark.parametrize("name", EVERYDAY)
@pytest.mark.thorough
def test_the_everyday_programs_do_not_spill(name, tmp_path):
    call = from_benchmarks("everyday.adapters.ours").prepare(EVERYDAY[name], *EVERYDAY[name].inputs(10))
    assert not any(assemble(call.func, call.args, "sm_90", tmp_path))


def test_more_buffers_than_a_kernel_has_parameters(tmp_path):
    assemble(sum, [[np.ones(3, np.float32) for _ in range(560)]], "sm_80", tmp_path)


def test_a_sample_of_the_other_ops_and_their_gradients(rng, tmp_path):
    examples = [call_of(name, np.float32) for name in ("scan", "cond", "solve", "sort", "cumprod", "at_set", "kron")]

    def everything(operands):
        pulled = [od.vjp(call, *xs) for (call, _), xs in zip(examples, operands)]
        return [(values, pullback(values)) for values, pullback in pulled]

    assemble(everything, [[[draw(rng, x, np.float32) for x in data] for _, data in examples]], "sm_90", tmp_path)
