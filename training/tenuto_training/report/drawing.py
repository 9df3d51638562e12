"""What every figure shares. Each ends as an SVG image that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # told apart under colour blindness
GUIDE: dict[str, Any] = {"color": "#555555", "linewidth": 1, "zorder": 1}
STYLE: Any = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, so the browser finds a font for a channel named in any script
    "svg.hashsalt": "tenuto",
    "text.parse_math": False,
}


def image[**P](draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a function that draws give a data URL."""

    @wraps(draw)
    def rendered(*arguments: P.args, **options: P.kwargs) -> str:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
            draw(*arguments, **options).savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return rendered


def panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((9, 3.4), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels) if len("".join(labels)) < 90 else 3)
