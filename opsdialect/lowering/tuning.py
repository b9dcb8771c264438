"""The numbers that are chosen for speed, as parts of a `Machine`.

Many of them decide the order of a sum. So none follows the number of threads, or of the cores that a process may use.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Caches:
    """In bytes. The defaults stand for a CPU that is only named, or that does not list its caches."""

    line: int = 64
    second_level: int = 1 << 20
    last_level: int = 32 << 20


@dataclass(frozen=True)
class FusionTuning:
    """A cost counts vector instructions, roughly."""

    largest_private_scatter: int
    """In bytes: a result that each task can add into a copy of, in cache."""
    largest_stored_stencil: int
    """In bytes. A larger one is computed again for each neighbour, up to `cheap_stencil_cost`."""
    competing_bytes: range
    """Of an array whose rows are gathered. Several smaller ones fit the cache, and a larger one does not by itself."""
    cheap_stencil_cost: int = 48
    rows_waste_lanes: bool = True
    """So much that storing a tile's values for a loop over its rows costs less."""
    trivial_cost: int = 1
    """A value this cheap is computed again at every read."""
    cheap_cost: int = 6
    """One this cheap, again in every nest that reads each element once."""
    cheap_scalar_cost: int = 60
    """Values of rank 0 are hoisted out of loops, so they can cost more."""
    dearest_inline: int = 200
    """A value that costs more is stored, even for a single reader."""
    most_ops_in_sweep: int = 192
    """LLVM takes more than linear time on a long block."""
    ops_per_output: int = 16
    """What a stored result counts as: a CPU follows only so many streams."""
    most_ops_in_launch: int = 600
    spare_history_bytes: int = 32 << 20
    """Up to so much, a loop stores what is dear to compute again, even if less would do."""
    dearest_to_redo: int = 8
    most_parts_to_fuse: int = 8
    """Of a concatenation, each of whose elements is then chosen among the parts."""
    largest_partial_result: int = 8192
    """In elements: a fold over the tiled axis leaves one for each tile."""
    largest_sparse_partial_result: int = 1024
    """The same for a pattern's tiles, which are many."""
    widest_product_in_sparse_tiles: int = 1 << 16
    """The points of a row. A dense product with more gains more from blocks of its own."""
    fewest_rows_to_split: int = 64
    most_rows_to_visit: int = 1 << 27
    """With more, most are empty, and reading each entry's row costs less than their pointers."""
    fewest_reads_to_pack: int = 64
    """A factor of a dense product that is read so often is first copied into a better layout."""
    conflicting_bytes: int = 1024
    """Rows that are a multiple of this apart compete for a few of the cache's sets."""

    def competes(self, shape: Sequence[object], itemsize: int) -> bool:
        return (
            math.prod(extent if isinstance(extent, int) else 0 for extent in shape) * itemsize in self.competing_bytes
        )


@dataclass(frozen=True)
class TileTuning:
    points: int
    heavy_points: int
    """In place of `points`, for a body above `LoopTuning.heavy_cost`."""
    sparse_points: int
    """Entries times the points of each."""
    widest_shared_row: int
    """A wider one leaves the cache between two nests anyway."""
    enough_tiles: int
    """With fewer, more axes than the first are cut."""
    shortest_run: int
    """Of adjacent elements, or of the terms of a partial result, along an axis other than the first."""
    rows_in_lanes: int
    """The fewest steps in a tile, if a CPU's lanes or a GPU's neighbouring threads go along the first axis."""
    most_partial_arrays: int
    rows_per_partial_array: int = 16
    most_cost: int = 1 << 21
    """It makes for fewer points, where each runs a long loop of its own."""
    rows_for_reuse: int = 48
    """Of a matrix product: enough to pay for fetching a strip of the other operand."""
    few_tiles: int = 8
    least_work: int = 12_000
    """With fewer tiles than that, they are made smaller, down to this work for each."""
    fewest_entries: int = 128
    assumed_width: int = 128
    """The points of an entry, where they are not known."""


def cpu_tiles(caches: Caches) -> TileTuning:
    """A tile of several arrays fits the second level. Beyond the default size, arrays would make too few tasks."""
    size = min(1 << (caches.second_level.bit_length() - 1), Caches.second_level)
    return TileTuning(
        points=size // 64,
        heavy_points=size // 256,
        sparse_points=size // 16,
        widest_shared_row=size // 4,
        enough_tiles=32,
        shortest_run=4096,
        rows_in_lanes=256,
        most_partial_arrays=32,
    )


GPU_TILES = TileTuning(  # a GPU needs about a thousand tiles to be busy
    points=4096,
    heavy_points=4096,
    sparse_points=8192,
    widest_shared_row=8192,
    enough_tiles=512,
    shortest_run=128,
    rows_in_lanes=32,
    most_partial_arrays=1024,
)


@dataclass(frozen=True)
class LoopTuning:
    """For a CPU's schedules."""

    result_registers: int
    """How many may hold a block of results. The rest are for operands."""
    vectors_beside_rows: int
    """The width of such a block, if it has several rows."""
    doubles_heavy_lanes: bool
    """A heavy body is one long chain of dependent steps. Two vectors at once keep more units busy."""
    long_extent: int = 512
    """The shortest axis along which that pays."""
    heavy_cost: int = 16
    """A body that costs more is not worth repeating for the sake of an unmasked or unrolled loop."""
    most_vectors: int = 8
    most_rows: int = 6
    streamed_rows: int = 8
    """So many rows of a matrix are added to a result in memory at once."""
    most_rows_of_folded_lanes: int = 4
    """Along each of two axes of a block whose lanes are folded."""
    gather_cost_per_lane: int = 6
    masked_gather_cost_per_lane: int = 18
    """Along a pattern's rows, where few vectors are whole."""
    strided_cost_per_lane: int = 2
    widest_shuffled_stride: int = 4
    """Up to this, whole vectors are loaded, and the lanes picked from them."""
    assumed_extent: int = 1024
    assumed_row_length: int = 16
    least_cost_to_call: int = 8
    most_inline_copies: int = 24
    """A primitive of that cost which a program has more often becomes a subroutine."""
    longest_choice: int = 8
    """An axis up to this length, along which tests choose what is computed, is unrolled so that they vanish."""
    fewest_points_for_interior: int = 2048
    """With fewer, a second copy of the loops without tests saves less than it takes to compile."""
    narrow_mask_bytes: int = 32
    """Up to this size, a mask comes from comparing a vector of indices."""


def loops_for(registers: int) -> LoopTuning:
    return LoopTuning(
        result_registers=registers * 3 // 4, vectors_beside_rows=registers // 8, doubles_heavy_lanes=registers >= 32
    )


@dataclass(frozen=True)
class ProductTuning:
    """For a CPU's dense products."""

    largest_unpacked: int
    """In bytes. Up to this size, the factor that every row reads stays in the second level as it is."""
    bytes_of_rows: int
    """A tile's part of the other factor, under one slab."""
    slab: int = 256
    """The terms that a block of results takes in registers."""
    strips_in_tile: int = 8
    enough_tiles: int = 12
    fewest_terms_in_tile: int = 1024
    fewest_blocks_in_tile: int = 8
    fewest_rows: int = 4
    """With fewer, copying a panel does not pay."""


def products_for(caches: Caches) -> ProductTuning:
    own = min(caches.second_level, Caches.second_level)
    return ProductTuning(largest_unpacked=own // 2, bytes_of_rows=min(caches.second_level, 2 * own) * 2 // 5)


@dataclass(frozen=True)
class RegisterTuning:
    """What a CPU's host program computes itself, on scalars, since a launch and its buffers would take longer."""

    most_elements: int = 16
    most_points: int = 64
    most_cost: int = 1024
    """Of all the points together."""
    steps_between_polls: int = 1024
    """Of a loop that launches nothing."""


@dataclass(frozen=True)
class MemoryTuning:
    """When a CPU prefetches, and when its stores pass the cache by."""

    bytes_in_cache: int
    entries_in_cache: int
    """Up to these sizes, nothing is prefetched."""
    bytes_beyond_cache: int
    """So much is evicted before it is read, and fetching the old lines is wasted."""
    prefetched_level: int
    """The first can wait for only a few lines at once. But an Intel core is slow to bring a vector from the second
    if it straddles two lines, as those of most NumPy arrays do."""
    bytes_ahead: int = 4096
    entries_ahead: int = 32


def memory_for(caches: Caches, is_intel: bool) -> MemoryTuning:
    own_share = min(caches.last_level, 64 << 20)  # a larger one serves dozens of cores, and other programs on them
    return MemoryTuning(
        bytes_in_cache=caches.second_level,
        entries_in_cache=caches.second_level // 2,
        bytes_beyond_cache=own_share * 3 // 4,
        prefetched_level=1 if is_intel else 2,
    )


@dataclass(frozen=True)
class GpuTuning:
    """For a GPU's schedules."""

    most_lanes: int = 4
    costliest_in_lanes: int = 100
    """Beyond it, arithmetic is the limit, and more lanes would only take more registers."""
    square_sides: tuple[int, ...] = (64, 32, 16)
    slab_depth: int = 16
    """A block computes a square of a dense product, so many terms at a time."""
    shortest_side: int = 16
    """A thinner product is an ordinary fold."""
    enough_squares: int = 128
    """With fewer they are made smaller, and with fewer than twice as many, their terms are cut."""
    fewest_terms_in_square: int = 32
    """With fewer, its partial result costs far more than its factors."""
    strip_width: int = 512
    """The dense columns of a sparse row that one block takes, if they are many."""
    fewest_steps_between_tests: int = 2
    most_steps_between_tests: int = 32
    """A loop of unknown length adds a quarter of its steps so far to the first, before the host waits for its flag."""
    steps_to_look_ahead: int = 8
    """The same for an algorithm that batches its steps itself."""


@dataclass(frozen=True)
class RoutineTuning:
    scatter_terms_per_element: int = 4
    fewest_scatter_terms: int = 8192
    """A task of a scatter takes at least these, to pay for filling and folding its array."""
    most_scatter_tasks: int = 256
    sort_block_bytes: int = 16 << 10
    """A CPU's sort finishes so much at a time, in the first level of cache. A power of two."""
    sort_stages_per_pass: int = 3
    """Each further one doubles the vectors that a pass holds, and more than doubles its code."""
    enough_sort_tasks: int = 8
    """Fewer rows are cut into tiles."""
    scanned_together: int = 4
    """The lines of floats that a CPU walks in one loop, so that no step has to wait for the one before it."""
    enough_scan_points: int = 4
    """With too few lines for that, sharing them among threads comes first."""
    enough_gpu_blocks: int = 1024
    """Lines of a scan, and the entries of a sparse product, are cut until there is work for about so many."""
    longest_gpu_run: int = 8
    """The adjacent elements of a tile that one thread scans or merges. A power of two."""
    scan_tile_bytes: int = 16 << 10
    """Of shared memory. Wide elements make for shorter runs."""
    most_scan_tiles_in_turn: int = 4
    """A line of no more tiles is never cut, since that takes two more launches."""
    fewest_dot_steps: int = 8
    """Of a GPU's sparse product: a walk along a row that is not worth sharing among threads."""
