"""Which earlier frames the network compares with a new one."""

from collections import deque
from typing import Any


class Window:
    """Holds encoded frames: the previous one, and older ones `spacing` frames apart."""

    def __init__(self, length: int, spacing: int) -> None:
        self._ages = [1 + index * spacing for index in range(length - 1)]
        self._features: deque[Any] = deque(maxlen=max(self._ages, default=0))

    def past(self) -> list[Any]:
        """Newest first. The oldest frame stands in for those from before the stream began."""
        held = len(self._features)
        return [self._features[-min(age, held)] for age in self._ages] if held else []

    def add(self, feature: Any) -> None:
        self._features.append(feature)

    def clear(self) -> None:
        self._features.clear()
