"""The array type used in annotations; shapes and types are given where they matter."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
