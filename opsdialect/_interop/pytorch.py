"""Compiled functions as PyTorch autograd functions. Importing this module imports PyTorch."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line, blaming_the_user
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend import trees
from opsdialect._frontend.derivatives import vjp
from opsdialect._frontend.jit import Compiled, jit
from opsdialect._frontend.tracing.captures import same_contents, snapshot
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import coo, csr
from opsdialect.ir import dtypes
from opsdialect.runtime.cuda import driver as cuda
from opsdialect.runtime.cuda.memory import DeviceMemory, expect_ordinal
from opsdialect.runtime.cuda.streams import LEGACY


def _from_cuda(x: Any) -> DeviceArray:
    """Calls read it in the order of the current stream, so PyTorch may reuse its memory as after an op of its own."""
    with blaming_the_user("torch.wrap"):
        expect_ordinal(device := cuda.device(), x.get_device())
        dtype = dtypes.canonical(str(x.dtype).removeprefix("torch."))
    x, stream = x.contiguous(), torch.cuda.current_stream(device.ordinal).cuda_stream or LEGACY
    return DeviceArray(DeviceMemory(device, x.data_ptr(), dtype, tuple(x.shape), x, stream).usable())


def _from_torch(x: Any) -> Any:
    """A tensor as an argument. A dense one shares its memory."""
    if not isinstance(x, torch.Tensor):
        return x
    if not x.is_cpu and not x.is_cuda:
        raise at_users_line(ValueError(f"a tensor is on {x.device}; move it with .cpu() or .cuda()"), "torch.wrap")
    x = x.detach()
    if x.layout == torch.strided:
        x = x.resolve_conj().resolve_neg()
        if x.is_cuda:
            return _from_cuda(x)
        return (
            x.view(torch.int16).numpy().view(dtypes.canonical("bfloat16")) if x.dtype == torch.bfloat16 else x.numpy()
        )
    if x.layout == torch.sparse_coo:  # patterns are built on the host
        return coo(_from_torch(x._values()), x._indices().cpu().numpy(), x.shape)
    if x.layout == torch.sparse_csr and x.crow_indices().ndim == 1:
        return csr(_from_torch(x.values()), x.col_indices().cpu().numpy(), x.crow_indices().cpu().numpy(), x.shape)
    message = f"a {x.layout} tensor of shape {tuple(x.shape)} is neither COO nor unbatched CSR; use .to_sparse_coo()"
    raise at_users_line(TypeError(message), "torch.wrap")


def _to_torch(x: Any, on_gpu: bool) -> Any:
    """A result as a tensor. A dense one shares its memory; a sparse one is immutable here, so PyTorch gets a copy."""
    if not isinstance(x, SparseArray):
        if on_gpu:
            return torch.from_dlpack(x)  # which has the current stream wait for it
        x = np.asarray(x)
        is_bfloat16 = x.dtype.name == "bfloat16"
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(x)
    pattern, values = x.pattern, _to_torch(x.values.copy(), on_gpu)

    def indices(array: Any) -> Any:
        return torch.from_numpy(np.array(array, np.int64)).to(values.device)

    if x.format == "csr" and len(pattern.shape) == 2:
        pointers, columns = indices(pattern.pointers()), indices(pattern.coordinate(1))
        return torch.sparse_csr_tensor(pointers, columns, values, x.shape, check_invariants=False)
    coordinates = indices(pattern.coordinates())
    return torch.sparse_coo_tensor(coordinates, values, x.shape, is_coalesced=True, check_invariants=False)


def _stored_like(result: Traced, cotangent: Traced) -> Any:
    """PyTorch may send a dense cotangent for a sparse result, and the other way round."""
    if result._spec.layout is None:
        return cotangent.to_dense() if cotangent._spec.layout else cotangent
    return cotangent if cotangent._spec.layout else od.sparse.sample(result, cotangent)


class _Operation:
    """A compiled function of flat arguments. Its pullbacks are operations too, which gives every order."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.compiled = jit(function, **options)
        self._function, self._options = function, options
        self._pullbacks: dict[Hashable, _Operation] = {}

    def __call__(self, *leaves: Any) -> Any:
        structure: list[trees.Structure] = []  # autograd passes on nothing but tensors
        results = _Node.apply(self, structure, *leaves)
        return trees.unflatten(structure[0], results)

    def pullback(self, wanted: tuple[int, ...], given: tuple[int, ...]) -> "_Operation":
        """From the arguments and the cotangents of the `given` results, to the gradients of the `wanted` arguments."""
        function = self._function

        def pull(*leaves: Traced) -> Any:
            arguments, cotangents = leaves[: -len(given)], leaves[-len(given) :]

            def of_wanted(*variables: Traced) -> list[Any]:
                chosen = dict(zip(wanted, variables))
                results = trees.flatten(function(*(chosen.get(n, x) for n, x in enumerate(arguments))))[0]
                return [results[n] for n in given]

            results, pulled = vjp(of_wanted, *(arguments[n] for n in wanted))
            return pulled(list(map(_stored_like, results, cotangents)))

        if (wanted, given) not in self._pullbacks:
            self._pullbacks[wanted, given] = _Operation(pull, self._options)
        return self._pullbacks[wanted, given]


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: _Operation, structure: list[trees.Structure], *leaves: Any) -> tuple[Any, ...]:
        arguments = list(map(_from_torch, leaves))
        results, nesting = trees.flatten(operation.compiled(*arguments))
        structure.append(nesting)
        if any(ctx.needs_input_grad):  # PyTorch notices if a saved tensor changes, but not if anything else does
            ctx.operation, ctx.traced = operation, operation.compiled._traced_for(*arguments)
            ctx.captured = list(map(snapshot, ctx.traced.captured))
            ctx.others = {n: snapshot(x) for n, x in enumerate(leaves) if not isinstance(x, torch.Tensor)}
            ctx.save_for_backward(*(None if n in ctx.others else x for n, x in enumerate(leaves)))
            ctx.set_materialize_grads(False)
        on_gpu = any(isinstance(x, torch.Tensor) and x.is_cuda for x in leaves)
        return tuple(_to_torch(x, on_gpu) for x in results)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        leaves: Sequence[Any] = [ctx.others.get(n, x) for n, x in enumerate(ctx.saved_tensors)]
        traced = ctx.operation.compiled._traced_for(*map(_from_torch, leaves))
        is_same_code = traced is ctx.traced or traced.is_like(ctx.traced)
        if not is_same_code or not all(map(same_contents, ctx.captured, traced.captured)):
            problem = "an array that the wrapped function captures has changed since the forward pass"
            raise RuntimeError(f"{problem}, and the backward pass needs it; pass it as an argument")
        wanted = tuple(n for n, needed in enumerate(ctx.needs_input_grad[2:]) if needed)
        given = tuple(n for n, cotangent in enumerate(cotangents) if cotangent is not None)
        found = ctx.operation.pullback(wanted, given)(*leaves, *(cotangents[n] for n in given)) if given else ()
        gradients = {n: gradient.to(leaves[n].device) for n, gradient in zip(wanted, found)}
        return None, None, *map(gradients.get, range(len(leaves)))


def wrap(f: Callable[..., object]) -> Callable[..., Tree]:
    """`f`, compiled, as a function of PyTorch tensors that autograd can differentiate any number of times.

    Tensors are dense, COO or CSR, and may be nested and mixed with anything else that `jit` accepts. Dense data is
    shared in both directions. If any tensor is on the GPU, `f` runs there in the order of the current stream, and gives
    CUDA tensors. If `f` is under `jit` already, its options hold. The backward pass computes what it needs from the
    arguments, and raises RuntimeError if an array that `f` captures has changed by then. A tensor that requires grad
    must be an argument.
    """
    compiled = f if isinstance(f, Compiled) else jit(f)
    operations: dict[Hashable, _Operation] = {}

    @functools.wraps(f, updated=())
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        leaves, rest, flat, *_ = compiled._flatten(args, kwargs)
        if rest not in operations:
            operations[rest] = _Operation(flat, compiled._options)
        return operations[rest](*leaves)

    return wrapped
