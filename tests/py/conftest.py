import numpy as np
import pytest

import opsdialect as od
from opsdialect.runtime.native import runtime

pytest.register_assert_rewrite("support")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def set_num_threads():
    """`od.set_num_threads`, undone after the test."""
    before = runtime().threads
    yield od.set_num_threads
    od.set_num_threads(before)
