"""The table of references covers every elementwise op, and agrees with itself."""

import mpmath as mp
import pytest
from references import REFERENCES, SPECIAL_REFERENCES

from opsdialect.dialects.ops.declare import DECLARATIONS
from opsdialect.dialects.ops.pointwise import Pointwise


def test_every_elementwise_op_has_a_row():
    assert {name for name, op in DECLARATIONS.items() if isinstance(op, Pointwise)} <= {
        *REFERENCES,
        *SPECIAL_REFERENCES,
        "from_parts",  # it computes nothing
    }


@pytest.mark.parametrize("name", [name for name, row in REFERENCES.items() if row.exact])
@pytest.mark.parametrize("point", [(0.3, 1.7), (-1.2 + 0.7j, 0.4 - 2j), (0.5 - 1.5j, -1 + 0.3j)], ids=str)
def test_a_row_describes_one_function(name, point):
    row = REFERENCES[name]
    operands = [x if row.takes_complex else x.real for x in point[: len(row.slopes) or 1]]
    if name == "acosh":
        operands[0] += 0j  # the real point is outside the real domain
    assert complex(row.exact(*operands)) == pytest.approx(row.numpy(*operands), rel=1e-13)
    for position, slope in enumerate(row.slopes):
        orders = [int(other == position) for other in range(len(operands))]
        assert mp.almosteq(slope(*operands), mp.diff(row.exact, operands, orders), 1e-13)
