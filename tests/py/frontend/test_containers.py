"""Dataclasses and strings in arguments, `od.tree`, and `jit` as a decorator and on methods."""

import dataclasses
import functools
import pickle
import warnings
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from support import assert_close, assert_equal

import opsdialect as od
from opsdialect._frontend.jit import Compiled

x = np.array([1.0, 2.0, 3.0])


@dataclass
class Plain:
    w: np.ndarray
    b: float
    mode: str = "plus"
    missing: None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Strict:
    w: np.ndarray
    b: float
    mode: str = "plus"


@dataclass
class Checked:
    w: np.ndarray
    start: dataclasses.InitVar[float]
    mode: str = "plus"
    b: float = field(init=False)
    unset: float = field(init=False, repr=False)

    def __post_init__(self, start):
        assert type(self.w) is np.ndarray
        self.b = start


@dataclass(frozen=True)
class Layer:
    w: np.ndarray
    steps: int = field(default=1, metadata={"static": True})
    activation: object = field(default=np.tanh, metadata={"static": True})

    @functools.cached_property
    def total(self):
        return self.w.sum()

    @od.jit
    def __call__(self, x):
        for _ in range(self.steps):
            x = self.activation(self.w * x)
        return x


MAKERS = {"plain": Plain, "strict": lambda w, b, mode="plus": Strict(w=w, b=b, mode=mode), "checked": Checked}


def loss(p):
    return (p.w**2).sum() + (p.b if p.mode == "plus" else -p.b)


def halved(p):
    return od.tree.map(lambda leaf: leaf / 2, p)


@pytest.mark.parametrize("make", MAKERS.values(), ids=list(MAKERS))
def test_a_dataclass_passes_through_every_transform(make):
    p = make(x, 4.0)
    ruled = od.custom_vjp(loss)
    ruled.defvjp(lambda p: (loss(p), p), lambda p, g: (halved(p),))

    def everything(p):
        rows = od.tree.map(lambda leaf: od.stack([leaf, 2 * leaf]), p)
        _, scanned = od.scan(lambda c, row: (c, halved(row)), p, rows)
        return {
            "grad": od.grad(od.checkpoint(loss))(p),
            "vjp": od.vjp(halved, p)[1](p)[0],
            "jvp": od.jvp(halved, (p,), (p,))[1],
            "hvp": od.hvp(loss, (p,), (p,))[0],
            "jacobian": od.jacobian(loss)(p),
            "rule": od.grad(ruled)(p),
            "fori": od.fori_loop(0, 2, lambda _, c: halved(c), p),
            "while": od.while_loop(lambda c: c.b > 1, halved, p),
            "cond": od.cond(p.b > 0, halved, od.stop_gradient, p),
            "scan": od.tree.map(lambda leaf: leaf[1], scanned),
            "vmap": od.tree.map(lambda leaf: leaf[1], od.vmap(halved)(rows)),
            "callback": od.pure_callback(halved, p, p),
        }

    expected = {"grad": (2, 1), "jacobian": (2, 1), "hvp": (2, 0), "scan": (1, 4), "vmap": (1, 4)}
    expected |= {"fori": (0.25, 1), "while": (0.25, 1)}
    for name, result in od.jit(everything)(p).items():
        factor, b = expected.get(name, (0.5, 2))
        assert (type(result), result.mode, result.b) == (type(p), "plus", b), name
        assert_equal(result.w, factor * x, name)


@pytest.mark.parametrize("make", MAKERS.values(), ids=list(MAKERS))
def test_warm_calls_take_the_shortcut_and_tell_strings_apart(make, monkeypatch):
    f = od.jit(lambda p: (loss(p), p))
    for _ in range(2):
        assert f(make(x, 4.0))[0] == 18
    with monkeypatch.context() as patch:
        patch.setattr(Compiled, "_call_the_long_way", None)
        value, same = f(make(2 * x, 1.0, "".join("plus")))
    assert (value, type(same), same.b, same.mode) == (57, type(make(x, 0.0)), 1, "plus")
    assert f(make(x, 4.0, "minus"))[0] == 10


def test_axes_may_be_a_dataclass():
    assert_equal(od.vmap(loss, (Plain(None, 0),))(Plain(x, x)), 14 + x)
    with pytest.raises(TypeError, match="nested like"):
        od.vmap(loss, (Strict(w=0, b=0),))(Plain(x, x))


def test_static_fields_cached_properties_and_attributes_that_are_no_fields():
    for steps, activation in [(1, np.tanh), (1, np.tanh), (1, np.tanh), (2, np.tanh), (2, np.sin)]:
        expected = activation(x * x) if steps == 1 else activation(x * activation(x * x))
        assert_close(Layer(x, steps, activation)(x), expected)
    layer = Layer(x, 2)
    assert layer.total == 6
    gradient = od.grad(lambda layer: layer.total)(layer)
    assert (gradient.steps, gradient.total) == (2, 3)
    p = Plain(x, 1.0)
    p.extra = 2 * x
    assert_equal(halved(p).extra, x)


def test_a_carry_keeps_its_class_and_its_strings():
    for body, message in [
        (lambda p: dataclasses.replace(p, mode="minus"), "keep the static value 'plus'"),
        (lambda p: (p.w, p.b, p.mode, None), "nested like"),
        (lambda p: Strict(w=p.w, b=p.b), "nested like"),
    ]:
        with pytest.raises(TypeError, match=f"test_containers.py.*{message}"):
            od.while_loop(lambda p: p.b > 0, body, Plain(x, 1.0))


def test_a_captured_dataclass_is_watched_though_no_code_names_its_fields():
    p = Plain(x.copy(), np.float64(0))
    f = od.jit(lambda y: sum(2 * leaf for leaf in od.tree.leaves(p)) + y)
    assert_equal(f(0.0), 2 * x)
    p.w, p.b = 2 * x, np.float64(1)
    assert_equal(f(0.0), 4 * x + 2)


def test_dataclasses_that_are_no_trees_still_serve_where_nothing_is_traced():
    Config = dataclasses.make_dataclass("Config", ["n", "function"], frozen=True)
    f = od.jit(lambda x, config: config.function(x[: config.n]), static_argnums=1)
    assert [f(x, Config(n, np.sum)) for n in (1, 2)] == [1, 3]
    circular = Plain(x, 2.0)
    circular.missing = circular
    assert od.grad(lambda y, p: y * p.missing.b)(1.0, circular) == 2


def test_torch_takes_and_gives_dataclasses():
    torch = pytest.importorskip("torch")
    from opsdialect.torch import wrap

    w = torch.tensor(x, requires_grad=True)
    result = wrap(halved)(Strict(w=w, b=4.0, mode="minus"))
    result.w.sum().backward()
    assert (result.mode, result.b.item(), w.grad.tolist()) == ("minus", 2, [0.5] * 3)


def test_tree_functions():
    tree = {"z": [1, None, "text"], "a": Plain(2, (3, 4))}
    leaves, treedef = od.tree.flatten(tree)
    assert leaves == od.tree.leaves(tree) == [2, 3, 4, 1] and treedef.num_leaves == 4
    assert treedef == od.tree.flatten(dict(reversed(tree.items())))[1] == pickle.loads(pickle.dumps(treedef))
    assert repr(treedef) == "TreeDef({'a': Plain(w=*, b=(*, *), mode='plus', missing=None), 'z': [*, None, 'text']})"
    tens = od.tree.unflatten(treedef, [20, 30, 40, 10])
    total = od.tree.map(lambda a, b: a + b, tree, tens)
    assert total == {"z": [11, None, "text"], "a": Plain(22, (33, 44))} and list(total) == ["z", "a"]
    assert od.tree.map(str, [None, (1, 2)], is_leaf=lambda node: not isinstance(node, list)) == ["None", "(1, 2)"]
    assert od.tree.map(lambda a, b: [a, *b], (1,), ([2, 3],)) == ([1, 2, 3],)
    with pytest.raises(ValueError, match=r"tree\.map.*nested like"):
        od.tree.map(max, [1, 2], [1])
    with pytest.raises(ValueError, match="expected 4 leaves, got 1"):
        od.tree.unflatten(treedef, [1])


def power(x, n, *, repeats=1):
    return np.tile(x[:n], repeats)


def test_static_argnames_as_a_decorator_and_in_a_pickle():
    f = od.jit(static_argnames=("n", "repeats"))(power)
    for g in (f, pickle.loads(pickle.dumps(f))):
        assert [len(g(x, 2)), len(g(x, n=1, repeats=3))] == [2, 3]
    assert od.jit(lambda x, **options: x[: options["n"]], static_argnames="n")(x, n=1) == 1
    with pytest.raises(ValueError, match="static_argnames has 'm'"):
        od.jit(power, static_argnames="m")
    with pytest.raises(TypeError, match="static_argnames must be a string"):
        od.jit(static_argnames=1)


class Model:
    def __init__(self):
        self.w, self.A = np.ones(1000), scipy.sparse.eye_array(3, format="csr")
        self.options, self.names = SimpleNamespace(steps=1), {"a", "b"}
        self.scale = 2.0

    @od.jit
    def apply(self, x):
        for _ in range(self.options.steps):
            x = self.scale * (self.A @ x)
        return x + (2 * self.w).sum()

    @od.jit(static_argnums=0)
    def scaled(self, x):
        return self.scale * x

    @od.jit
    def change(self, how):
        exec(how)


def test_a_method_follows_every_change_of_an_ordinary_object(monkeypatch):
    model = Model()
    for _ in range(3):
        assert_equal(model.apply(x), 2 * x + 2000)
        assert_equal(model.scaled(x), 2 * x)
    with monkeypatch.context() as patch:
        patch.setattr(Compiled, "_trace_and_compile", None)
        model.w[123], model.A = 0, 3 * model.A
        assert_equal(model.apply(x), 6 * x + 1998)
    model.scale, model.options.steps, model.options.owner = 1.0, 2, model
    assert_equal(Model.apply(model, x), 9 * x + 1998)
    assert_equal(model.scaled(x), x)
    assert_equal(od.grad(lambda x: model.apply(x).sum())(x), np.full(3, 9.0))
    assert "compressed" in model.apply.lower(x).mlir()
    assert_equal(pickle.loads(pickle.dumps(model.scaled))(x), x)


@pytest.mark.parametrize(
    "statement", ["self.w = self.w + 1", "self.w[0] = 1", "self.options.steps += 1", "self.new = 1", "self.A = None"]
)
def test_a_method_that_would_lose_a_change_raises(statement):
    with pytest.raises(TypeError, match=f"changes `{statement.split()[0].removesuffix('[0]')}`"):
        Model().change(statement)


def test_a_method_names_the_attribute_that_keeps_changing():
    model = Model()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for model.count in range(12):
            model.change("pass")
    assert ["`self.count` changed" in str(warning.message) for warning in caught] == [True]
