"""From data to the coordinates of a small SVG. The templates do the drawing."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    """The data's values at its four edges."""

    first: float
    last: float
    low: float
    high: float

    LEFT, RIGHT, TOP, BOTTOM = 38, 352, 8, 128  # in a view box of 360 by 150

    def x(self, value: float) -> float:
        share = (value - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return round(self.LEFT + min(max(share, 0), 1) * (self.RIGHT - self.LEFT), 1)

    def y(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.BOTTOM + min(max(share, 0), 1) * (self.TOP - self.BOTTOM), 1)

    def line(self, xs: Sequence[float], ys: Sequence[float]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in zip(xs, ys, strict=True))

    def band(self, xs: Sequence[float], lows: Sequence[float], highs: Sequence[float]) -> str:
        return f"{self.line(xs, lows)} {self.line(xs[::-1], highs[::-1])}"
