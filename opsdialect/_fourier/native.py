"""The transform along one axis. A task copies some lines into the lanes of a buffer, transforms them there, and
copies them out. So no pass moves a number from one lane to another, and no line's bits depend on its neighbours."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from opsdialect._direct.native.numbers import Vectors
from opsdialect._fourier.tables import RADICES, Tables, roots_of_unity
from opsdialect.lowering.builder.control import lanes, transposed
from opsdialect.lowering.builder.launcher import thread_count
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, fma, index, select, smaller
from opsdialect.lowering.builder.statements import Array, Variable, in_parallel, only_if, span

_ELEMENTS_AHEAD = 16  # of a column: each lies in another page, where the processor does not look by itself
_WORK_PER_ELEMENT = 32


def transform(
    source: Array, result: Array, tables: Tables[Array], outer: Scalar, inner: Scalar, scale: Scalar, *, width: int
) -> Sequence[Array]:
    """Both arrays are the parts of complex ones, of shape `(outer, any, inner)`. They may be the same."""
    source, result = (replace(x, is_constant=False) for x in (source, result))
    given, wanted = source.size // (2 * outer * inner), tables.places.size
    count, strips = tables.roots.size // 2, ceil_divide(inner, width)
    tasks, room = select(inner == 1, ceil_divide(outer, width), outer * strips), count + width
    scratch = Vectors.new(source.dtype, 2, smaller(thread_count(), tasks) * room, width)
    for task, thread in in_parallel(tasks, tasks * count * _WORK_PER_ELEMENT):
        work, layer, strip = scratch.after(thread * room), task // strips, task % strips * 2 * width
        rows = [smaller(task * width + own, outer - 1) for own in range(width)]  # spare lanes repeat the last
        with only_if(inner == 1):
            _read_rows(work, source, rows, given)
        with only_if(inner > 1):
            _read_columns(work, source.after(layer * given * 2 * inner), strip, given, 2 * inner)
        _transform_lanes(work, tables)
        with only_if(inner == 1):
            _write_rows(work, result, rows, tables.places, scale)
        with only_if(inner > 1):
            _write_columns(work, result.after(layer * wanted * 2 * inner), strip, tables.places, 2 * inner, scale)
    return []


# Between the arrays and the lanes


def _read_rows(work: Vectors, source: Array, rows: Sequence[Scalar], length: Scalar) -> None:
    with lanes(work.width) as lane:
        for first in span(0, 2 * length, work.width):
            own = [source.load(row * 2 * length + first + lane, first + lane < 2 * length) for row in rows]
            for number, part in enumerate(transposed(own, lane)):
                work.array[(first + number) * work.width + lane] = part


def _write_rows(work: Vectors, result: Array, rows: Sequence[Scalar], places: Array, scale: Scalar) -> None:
    length = places.size
    with lanes(work.width) as lane:
        for first in span(0, length, work.width // 2):
            own = [work[places[smaller(first + n, length - 1)], lane] * scale for n in range(work.width // 2)]
            for row, parts in zip(rows, transposed([part for x in own for part in x.parts], lane)):
                result.store((row * length + first) * 2 + lane, parts, 2 * first + lane < 2 * length)


def _read_columns(work: Vectors, source: Array, strip: Scalar, length: Scalar, stride: Scalar) -> None:
    with lanes(work.width) as lane:
        halves = [strip + lane, strip + work.width + lane]
        for row in span(length):
            for at in halves:
                source.prefetch((row + _ELEMENTS_AHEAD) * stride + at)
            work[row, lane] = Number(*transposed([source.load(row * stride + at, at < stride) for at in halves], lane))


def _write_columns(work: Vectors, result: Array, strip: Scalar, places: Array, stride: Scalar, scale: Scalar) -> None:
    with lanes(work.width) as lane:
        halves = [strip + lane, strip + work.width + lane]
        for row in span(places.size):
            for at, half in zip(halves, transposed((work[places[row], lane] * scale).parts, lane)):
                result.prefetch((row + _ELEMENTS_AHEAD) * stride + at)
                result.store(row * stride + at, half, at < stride)


# In the lanes


def _transform_lanes(work: Vectors, tables: Tables[Array]) -> None:
    count = tables.roots.size // 2
    with only_if(tables.turns_before.size > 0), lanes(work.width) as lane:
        for end in (0, count):  # a real line's spectrum is real there
            work[end, lane] = work.zero.like(work[end, lane].parts[0])
    _mirror(work, count, lambda frequency: frequency, tables.turns_before, 1)
    length = Variable(count)
    for stage in span(tables.radices.size):
        for radix in RADICES:
            with only_if(tables.radices[stage] == radix):
                _pass(work, tables.roots, length.value, radix)
        length.value //= tables.radices[stage]
    with lanes(work.width) as lane:
        work[count, lane] = work[0, lane]
    _mirror(work, count, tables.places.load, tables.turns_after, 0.5)


def _mirror(work: Vectors, count: Scalar, place_of: Callable[[Scalar], Scalar], turns: Array, weight: float) -> None:
    """Opposite frequencies give the spectra of the even and of the odd samples, and those give the whole."""
    with lanes(work.width) as lane:
        for frequency in span(turns.size // 2):
            low, high = place_of(frequency), place_of(count - frequency)
            (a, b), (c, d) = (_times(work[place, lane], weight).parts for place in (low, high))
            even, odd = Number(a + c, b - d), Number(a - c, b + d) * Vectors(turns, 2, 1)[frequency]
            work[high, lane] = Number(even.parts[0] - odd.parts[0], (0 - even.parts[1]) + odd.parts[1])  # never -0
            work[low, lane] = even + odd


def _pass(work: Vectors, roots: Array, length: Scalar, radix: int) -> None:
    """Each part of this length becomes `radix` shorter ones, which hold its frequencies by their remainders."""
    count, gap = roots.size // 2, length // radix
    step = count // length
    with lanes(work.width) as lane:

        def butterfly(part: Scalar, offset: Scalar) -> None:
            places = [part + offset + n * gap for n in range(radix)]
            for n, x in enumerate(_spectrum([work[place, lane] for place in places])):
                turns = offset * n * step
                work[places[n], lane] = x if turns.known == 0 else x * Vectors(roots, 2, 1)[turns]

        for part in span(0, count, length):
            butterfly(part, index(0))
            for offset in span(1, gap):
                butterfly(part, offset)


def _spectrum(xs: Sequence[Number]) -> list[Number]:
    """Of a few numbers, by halves, and for an odd count by pairs of opposite terms."""
    count, roots = len(xs), roots_of_unity(len(xs))
    if count % 2 == 0:
        evens, odds = _spectrum(xs[::2]), [_times(x, root) for x, root in zip(_spectrum(xs[1::2]), roots)]
        return [*(a + b for a, b in zip(evens, odds)), *(a - b for a, b in zip(evens, odds))]
    pairs = range(1, count // 2 + 1)
    sums, differences = [xs[n] + xs[-n] for n in pairs], [xs[n] - xs[-n] for n in pairs]
    found = [sum(sums, xs[0])] * count
    for frequency in pairs:
        own = roots[[n * frequency % count for n in pairs]]
        cosines = _weighted(xs[0], sums, own.real)
        sines = _times(_weighted(_times(differences[0], own[0].imag), differences[1:], own[1:].imag), -1j)
        found[frequency], found[-frequency] = cosines - sines, cosines + sines
    return found


def _weighted(total: Number, xs: Sequence[Number], weights: Iterable[float]) -> Number:
    for x, weight in zip(xs, weights):
        total = Number(*(fma(part, float(weight), before) for part, before in zip(x.parts, total.parts)))
    return total


def _times(x: Number, factor: complex) -> Number:
    real, imag = x.parts
    if factor == -1j:
        return Number(imag, -real)
    parts = [constant(part, real.dtype) for part in (factor.real, factor.imag)]
    return x if factor == 1 else x * Number(*parts) if factor.imag else x * parts[0]
