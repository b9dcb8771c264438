"""The functions that the stored pickles name. They keep their module and their names."""

import opsdialect as od


def cubes(x):
    return od.sum(x**3)


def cubes_and_double(x):
    return cubes(x), 2 * x


def power(x, n):
    return x ** int(n)  # only a static n has a value


def product(x, y):
    return od.sum(x * y * y)


def identity(x):
    return x


def keep(x):
    return x, x


def times_kept(kept, cotangent):
    return (kept * cotangent,)


@od.jit
def decorated(x):
    return 2 * x


@od.custom_vjp
def decorated_rule(x):
    return x


decorated_rule.defvjp(keep, times_kept)
