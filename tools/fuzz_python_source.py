"""Writes plain Python with mutation, aliases, captured arrays and integers, for `fuzz_python` to run two ways.

Each source defines `make()`, which gives the function `f` and the changes to make before its later calls.
"""

import random
import re
from dataclasses import dataclass, field, replace

LENGTH = 4
CALLS = 4
"""A compiled function takes its quickest way from the third call on."""

# A field stands for a name of that kind, or for a fresh value. `t` is traced, and `T` is a traced array that may be
# changed. In NumPy, `v` is a vector, `M` a matrix, `i` holds indices and `b` is a mask. `A` is a SciPy matrix.
USES = """{t} + {v}; {t} * {v}; {v} - {t}; np.sin({t}) * {v}; {t} * np.cos({t}); {t} * {number}; {t} * rate;
    {t} + {t}[::-1]; {t} @ {M}; {M} @ {t}; {t} @ (2 * {M}); {M}.T @ {t}; {t} * {M}.sum(); {t} + {M}[1]; {t} * {v}[0];
    {t} + np.tanh({v}); {t} * float({v}.max()); {t} + {v}[::-1]; {t} + {v}[{i}]; {t}[{i}]; {t}[{i}] * {v};
    np.take({t}, {i}); {t} + {t}[{i}[0]]; np.where({b}, {t}, {v}); np.where(~{b}, {t}, 0.5); {t} * {b};
    {t} + {t}[{b}].sum(); {A} @ {t}; {t} @ {A}; {A}.T @ {t}; (2 * {A}) @ {t}; {t} * {A}.diagonal();
    {t} + {A}.data[:4]; np.concatenate([{t}[2:], {v}[:2]]); {t} * (count + flag); {t} + {t} @ {v}"""
TRACED_CHANGES = """{T} += {use}; {T} += {use}; {T} -= {use}; {T} = {use}; {T} = {T} + {use}; {T} *= {v};
    {T} *= np.cos({t}); {T} /= 2; {T} += {T}[::-1]; part = {T}[1:]|part *= {number};
    part = {T}[::2]|{T} += {use}|part -= {t}[:2]"""
CHANGES = """{v} *= 0.5; {v} += {number}; {v}[:] = {vector}; {v}[:] = {number}; {v}[1:] *= -1; {v}[2] = {number};
    {v}.fill({number}); np.negative({v}, out={v}); {v}[:] = {v}[::-1]; {v} -= {v}[::-1] / 2; {M} *= -0.5;
    {M}[0] = {vector}; {M}.T[1] += 0.25; {M}[:] = np.eye(4); step = {i}|step += 1|step %= 4; {i}[:] = {indices};
    {i}[0] = 3 - {i}[0]; {b}[:] = {mask}; {b} ^= True; {b}[1] = not {b}[1]; {A} *= 2; {A}.data[:] = {number};
    {A}.data[1:] *= -0.5; {A}.data = {A}.data + 0.25; {A}.setdiag({number})"""
REBINDINGS = "{v} = {v} * 2; {v} = {vector}; {M} = {matrix}; {M} = {M}.T; {i} = {indices}; {b} = ~{b}; {A} = {sparse}"
NEW = {
    "T": "{use}; {use}; {T}; {T}[:]; {T}[::-1]; {T}.copy()",
    "v": "{vector}; np.ones(4); {v}; {v}[::-1]; {v}.copy(); {M}[2]; {M}[:, 0]; {A}.data[:4]",
    "M": "{matrix}; {M}.T; 2 * {M}",
    "i": "{indices}; {i}[::-1]",
    "b": "{mask}; {v} > 0",
    "A": "{sparse}; {A}; {A}.copy()",
}
FRESH = {"v": "{vector}", "M": "{matrix}", "i": "{indices}", "b": "{mask}", "A": "{sparse}"}
QUADRATICS = "u * u * {v}; (u @ {M}) * u; u[{i}] * {t}; ({A} @ u) * {v}; np.where({b}, u * u, u)"

SMALL = [0, 1, 1, 2, 3, 5, 7, 10, -1, -2, -3, -7, 100]
LARGE = [2**31, -(2**31), 2**32 + 1, 3_000_000, 3_037_000_500, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 1 - 2**63]
TOO_LARGE = [2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**20]
EXPONENTS = [0, 1, 2, 2, 3, 3, 4, 5, 7, 20, 31, 62, 63, 64, 70]
ARITHMETIC = """{n} + {any}; {any} - {n}; {n} * {any}; {n} // {any}; {any} // {n}; {n} % {any}; {any} % {n};
    {n} ** {power}; {base} ** {k}; {n} << {shift}; {base} << {k}; {n} >> {shift}; {n} & {any}; {n} | {any};
    {n} ^ {any}; -{n}; abs({n}); ~{n}; {n} < {any}; {n} == {any}; {flag} + {flag}; {flag} - {flag}; {flag} * {flag};
    -{flag}; {flag} & {flag}; {flag} << {k}"""
FLOATS = "x * {n}; x + {n}; x * {base} ** {k}; x / 2 ** {k}; x * (1 / 2 ** {k}); x * ({n} / 3); x * ({n} * 0.5)"


@dataclass
class Scope:
    """What the statements of one block may name."""

    names: dict[str, list[str]]
    homes: dict[str, str] = field(default_factory=dict)
    """For each NumPy name from outside this function, "global" or "nonlocal"."""
    declared: set[str] = field(default_factory=set)
    depth: int = 0
    is_region: bool = False
    """Whether it is, or lies in, a compiled loop's body or a branch."""

    def block(self) -> "Scope":
        return replace(self, names={kind: list(names) for kind, names in self.names.items()}, depth=self.depth + 1)

    def function(self, is_region: bool = False) -> "Scope":
        outer = {name: "nonlocal" for kind in FRESH for name in self.names[kind] if name.isidentifier()}
        return replace(self.block(), homes=outer | self.homes, declared=set(), is_region=is_region or self.is_region)


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def defined(head: str, scope: Scope, body: list[str]) -> list[str]:
    return [f"def {head}:", *indented([*sorted(scope.declared), *(body or ["pass"])])]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random, self._count = random.Random(seed), 0

    def pick(self, table: str) -> str:
        return self.random.choice(table.split(";")).strip()

    def name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"


class ArraySource(Writer):
    """`f(x, count, flag)` gives a vector. It is analytic in `x`, so a complex step gives its derivative."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.changes_in_region = self.has_reshaped_view = False
        # Few names make it likely that an array is used both before and after a change.
        self._kinds = ["v", *self.random.sample(["M", "i", "b", "A"], self.random.randint(0, 2))]
        self._changes_captured = self.random.random() < 0.4
        outer = Scope({kind: [] for kind in ("t", "T", *FRESH)})
        top = ["rate = 0.75", "box, model = {}, SimpleNamespace()"]
        closure: list[str] = []
        for kind in self._kinds if self.random.random() < 0.7 else []:
            stem, home = self.name(kind), self.random.choice(["global", "global", "nonlocal", "box", "model"])
            name = {"box": f"box['{stem}']", "model": f"model.{stem}"}.get(home, stem)
            (closure if home == "nonlocal" else top).append(f"{name} = {self._fill(FRESH[kind], outer)}")
            outer.names[kind].append(name)
            outer.homes.update({name: home} if name == stem else {})
        self._captured = {name for names in outer.names.values() for name in names}
        closure += self._main(outer.function())
        changes = [self.name("change") for _ in range(CALLS - 1)]
        for name in changes:
            scope, count = outer.function(), self.random.choice([0, 0, 1, 2]) if self._captured else 0
            tables = self.random.choices([CHANGES, CHANGES, REBINDINGS], k=count)
            closure += defined(f"{name}()", scope, [line for table in tables for line in self._lines(table, scope)])
        self.text = "\n".join([*top, "def make():", *indented([*closure, f"return f, [{', '.join(changes)}]"])])

    def _main(self, scope: Scope) -> list[str]:
        scope.depth, scope.names["t"], scope.names["T"], body = 0, ["x"], ["x"], []
        for kind in self._kinds:
            if not scope.names[kind] or self.random.random() < 0.4:
                body += self._new(kind, FRESH[kind], scope)
        body += self._statements(scope, self.random.randint(3, 8))
        return defined("f(x, count, flag)", scope, [*body, f"return {self._total(scope)}"])

    def _total(self, scope: Scope) -> str:
        return " + ".join([*scope.names["T"], self._fill(self._form(USES, scope), scope)])

    def _form(self, table: str, scope: Scope) -> str:
        while True:
            form = self.pick(table)
            if all(scope.names.get(kind, True) for kind in re.findall(r"{(\w+)}", form)):
                return form

    def _value(self, kind: str, scope: Scope) -> str:
        def numbers(choices: list[float]) -> list[float]:
            return self.random.choices(choices, k=LENGTH)

        halves = [-1.0, -0.5, 0.25, 0.5, 1.0, 1.5]
        match kind:
            case "use":
                return self._fill(self._form(USES, scope), scope)
            case "number":
                return str(self.random.choice(halves))
            case "vector":
                return f"np.array({numbers(halves)})"
            case "indices":
                return f"np.array({numbers(list(range(LENGTH)))})"
            case "mask":
                return f"np.array({numbers([True, False])})"
            case "matrix":
                return f"np.outer({numbers(halves)}, {numbers(halves)}) / 2"
            case "sparse":
                format = self.random.choice(["csr", "csr", "csc", "coo"])
                return f"sparse.{format}_array(np.diag({numbers(halves)}) + np.eye(4, k={self.pick('1; -1; 2')}))"
        return self.random.choice(scope.names[kind])

    def _fill(self, form: str, scope: Scope) -> str:
        """`T`, and each NumPy kind, is one name throughout a form."""
        chosen: dict[str, str] = {}

        def value(found: re.Match[str]) -> str:
            text = self._value(found[1], scope)
            return chosen.setdefault(found[1], text) if found[1] in ("T", *FRESH) else text

        return re.sub(r"{(\w+)}", value, form)

    def _lines(self, table: str, scope: Scope) -> list[str]:
        lines = self._fill(self._form(table, scope), scope).split("|")
        for line in lines:
            if (target := line.partition(" ")[0]) in scope.homes:
                scope.declared.add(f"{scope.homes[target]} {target}")
        return lines

    def _new(self, kind: str, table: str, scope: Scope) -> list[str]:
        name, value = self.name(kind.replace("T", "y")), self._fill(self._form(table, scope), scope)
        for pool in ("t", "T") if kind == "T" else (kind,):
            scope.names[pool].append(name)
        return [f"{name} = {value}"]

    def _statements(self, scope: Scope, count: int) -> list[str]:
        steps = [self._use] * 4 + [self._change] * 4 + [self._alias] * 2
        if scope.depth < 2:
            steps += [self._loop, self._nested, self._nested, self._pullback]
        return [line for step in self.random.choices(steps, k=count) for line in step(scope)]

    def _use(self, scope: Scope) -> list[str]:
        if self.random.random() < 0.01:
            self.has_reshaped_view = True
            return self._lines("part = {T}.reshape(2, 2)|part *= 2", scope)
        return self._lines(TRACED_CHANGES, scope)

    def _change(self, scope: Scope) -> list[str]:
        """A change of a NumPy or SciPy array, and a use after it."""
        if scope.is_region and self.random.random() < 0.85:
            kind, own = self.random.choice(self._kinds), scope.block()
            own.names.update({kind: [] for kind in FRESH})
            lines = self._new(kind, FRESH[kind], own)
            return [*lines, *self._use(own), *self._lines(CHANGES, own), *self._use(own)]
        targets = scope.block()
        if not self._changes_captured:
            targets.names = {kind: [n for n in names if n not in self._captured] for kind, names in scope.names.items()}
        if not any(targets.names[kind] for kind in FRESH):
            return self._use(scope)
        self.changes_in_region |= scope.is_region
        rebinds = not scope.is_region and self.random.random() < 0.1
        return [*self._lines(REBINDINGS if rebinds else CHANGES, targets), *self._use(scope)]

    def _alias(self, scope: Scope) -> list[str]:
        kind = self.random.choice(["T", "T", *self._kinds])
        return self._new(kind, NEW[kind], scope)

    def _loop(self, scope: Scope) -> list[str]:
        body = self._statements(scope.block(), self.random.randint(1, 3))
        return [f"for _ in range({self.random.randint(2, 3)}):", *indented(body)]

    def _inner(self, outer: Scope, parameters: str, is_region: bool) -> tuple[str, list[str]]:
        name, scope = self.name("inner"), outer.function(is_region)
        scope.names["T"] = [self.name("u")]  # the traced arrays that it captures are only read
        scope.names["t"] += scope.names["T"]
        head = f"{name}({parameters}{scope.names['T'][0]})"
        body = self._statements(scope, self.random.randint(0, 2))
        return name, defined(head, scope, [*body, f"return ({self._total(scope)}) / 2"])

    def _nested(self, scope: Scope) -> list[str]:
        form = self.pick("jit; jit; jvp; checkpoint; fori_loop; fori_loop; cond; cond")
        name, lines = self._inner(scope, "_, " if form == "fori_loop" else "", form in ("fori_loop", "cond"))
        if form == "cond":
            other, more = self._inner(scope, "", True)
            lines, call = lines + more, f"od.cond({self.pick('flag; count > 1')}, {name}, {other}, {{t}})"
        elif form == "fori_loop":
            call = f"od.fori_loop(0, {self.pick('2; 3; count')}, {name}, {{t}})"
        else:
            call = f"od.jvp({name}, [{{t}}], [{{t}}])[0]" if form == "jvp" else f"od.{form}({name})({{t}})"
        return [*lines, *self._lines(f"{{T}} {self.pick('=; +=')} {call}", scope)]

    def _pullback(self, scope: Scope) -> list[str]:
        """The pullback is called after further changes, which it must not see."""
        back, quadratic = self.name("back"), self._form(QUADRATICS, scope)
        first = self._lines(f"{back} = od.vjp(lambda u: {quadratic}, np.sin({{t}}))[1]", scope)
        return [*first, *self._change(scope), *self._lines(f"{{T}} += {back}(np.cos({{t}}))[0]", scope)]

    def arguments(self) -> tuple[int, bool]:
        return self.random.randint(0, 3), self.random.random() < 0.5


class IntegerSource(Writer):
    """`f(x, a, b, k, p, q)` gives all that it computes. `k` is an exponent, and `p` and `q` are booleans."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._pool = self.random.choice([SMALL, SMALL, SMALL * 3 + LARGE, SMALL * 2 + LARGE * 2 + TOO_LARGE])
        self._exponents = EXPONENTS[:8] if self._pool is SMALL and self.random.random() < 0.6 else EXPONENTS
        names, results, body = ["a", "b", "a", "b", "p", "x.shape[0]"], [], []
        for _ in range(self.random.randint(1, 4)):
            name = self.name("n")
            step = self.random.choice([self._plain] * 5 + [self._loop, self._loop, self._branch, self._nested])
            body += step(name, names)
            names, results = [*names, name, name], [*results, name]
        results.append(self._fill(FLOATS, names))
        if self.random.random() < 0.2:
            term = self._fill(FLOATS, [*names, "j"], "j")
            results.append(f"od.fori_loop(0, k, lambda j, total: total + {term}, x)")
        function = ["def f(x, a, b, k, p, q):", *indented([*body, f"return {', '.join(results)}"])]
        self.text = "\n".join(["def make():", *indented([*function, f"return f, [lambda: None] * {CALLS - 1}"])])

    def _fill(self, table: str, names: list[str], counter: str = "k") -> str:
        choose = self.random.choice
        choices = {
            "n": lambda: choose(names),
            "any": lambda: choose([choose(names), f"({choose(self._pool)})"]),
            "flag": lambda: choose("pq"),
            "k": lambda: counter,
            "base": lambda: choose(["2", "2", "3", "10", "(-2)", "(-1)"]),
            "power": lambda: choose("0223"),
            "shift": lambda: choose([counter, str(choose(self._exponents))]),
        }
        return re.sub(r"{(\w+)}", lambda found: choices[found[1]](), self.pick(table))

    def _plain(self, name: str, names: list[str]) -> list[str]:
        lines = [f"{name} = {self._fill(ARITHMETIC, names)}"]
        if self.random.random() < 0.2:
            lines.append(f"{name} {self.pick('+; -; *; //; %; &; |; ^')}= {self._fill('{any}', names)}")
        return lines

    def _loop(self, name: str, names: list[str]) -> list[str]:
        term = self._fill(ARITHMETIC, [*names, "j", "j"], "j")
        step = self.pick("total + ({}); total * 3 - ({}); total ^ ({}); (total + ({})) % 1000003").format(term)
        if self.random.random() < 0.3:
            return ["total = 1", "for j in range(3):", f"    total = {step}", f"{name} = total"]
        return [f"{name} = od.fori_loop(0, {self.pick('3; k; k')}, lambda j, total: {step}, 1)"]

    def _branch(self, name: str, names: list[str]) -> list[str]:
        """Adding 0 gives both branches one type. Only the chosen one may raise."""
        first, second = (f"lambda: ({self._fill(ARITHMETIC, names)}) + 0" for _ in "ab")
        return [f"{name} = od.cond({self.pick('q; a < b; b != 0')}, {first}, {second})"]

    def _nested(self, name: str, names: list[str]) -> list[str]:
        return [f"{name} = od.jit(lambda m: {self._fill(ARITHMETIC, ['m'])})({self._fill('{any}', names)})"]

    def arguments(self) -> tuple[int, int, int, bool, bool]:
        choose = self.random.choice
        return choose(self._pool), choose(self._pool), choose(self._exponents), *self.random.choices([True, False], k=2)
