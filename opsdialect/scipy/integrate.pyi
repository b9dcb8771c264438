from typing import Any

from scipy.integrate import *  # noqa: F403

# Where SciPy has no stubs, that import gives no names.
def __getattr__(name: str) -> Any: ...
