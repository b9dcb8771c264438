"""The charts of the suites show the ratios of their tables."""

from support import from_benchmarks

suites = from_benchmarks("suites")

OUTPUT = """
| size | peak MB |
|---|---|
| small | 7 |

| matrix | by | ms a call | over ours |
|---|---|---|---|
| stencil | ours | 2 | 1.00 |
| stencil | slow | 9 | 4.50 |
| stencil | quick | 6 | 3.00 |
| mesh | slow | failed | - |
"""


def test_a_row_has_the_ratio_of_its_fastest_peer():
    assert suites.ratios_in(OUTPUT) == {"stencil": 3.0}
