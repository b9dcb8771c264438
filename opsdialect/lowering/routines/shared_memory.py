"""Arrays that the threads of a GPU's block have in common."""

from collections.abc import Sequence

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.elements import Element
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.machine import WARP

_BANK_BYTES = 4


class Shared:
    """Each round of the banks is followed by a gap, so that threads which walk runs of their own use different ones."""

    def __init__(self, dtype: DType, length: int) -> None:
        self._round_bits = (WARP * _BANK_BYTES // dtype.itemsize).bit_length() - 1
        self._gap = max(_BANK_BYTES // dtype.itemsize, 1)
        length += (length >> self._round_bits) * self._gap
        self._buffer = Buffer(dtype, (index(length),)).on_stack()

    def _place(self, slot: Scalar) -> Sequence[Scalar]:
        return [slot + (slot >> self._round_bits) * self._gap]

    def load(self, slot: Scalar) -> Element:
        return self._buffer.reload(self._place(slot))

    def read(self, slot: Scalar) -> Scalar:
        """An element that is real."""
        element = self.load(slot)
        assert isinstance(element, Scalar)
        return element

    def store(self, slot: Scalar, element: Element, mask: Scalar | None = None) -> None:
        self._buffer.store(self._place(slot), element, mask)
