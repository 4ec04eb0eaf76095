"""What all figures share: style, a colour for each model, safe text, and their SVG and PNG forms."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from gpubench._utils.terminal import printable

WIDTH, DPI, ROW = 7.2, 200, 0.2  # inches: a journal's two columns; dots per inch; inches for a bar or box
NARROW = 3.7  # inches, at which type stays legible on a phone
# Okabe and Ito's colours but for yellow, which is faint on white; then three of Paul Tol's muted ones.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#882255", "#999933", "#332288")
MARKERS = "osD^vPX<>p"
GREY = "#9AA3AD"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # or each draw would measure every tick, to keep the title clear of them
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",  # text stays text: it can be edited, and the browser finds fonts for any script
    "svg.hashsalt": "gpubench",  # the same results give the same bytes
}
FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"dpi": DPI, "metadata": {"Software": None}},
    "svg": {"metadata": dict.fromkeys(("Date", "Creator", "Format", "Type"))},
}


@contextmanager
def house_style() -> Iterator[None]:
    with mpl.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def text(name: object, width: int = 44) -> str:
    """A user's name, never read as mathematics. A long one loses its middle, since ends tell names apart."""
    plain = printable(name).replace("\n", " ")
    if len(plain) > width:
        plain = f"{plain[: width // 2]}\N{HORIZONTAL ELLIPSIS}{plain[1 - width // 2 :]}"
    return plain.replace("$", r"\$")


class Chart(Figure):
    name: str
    caption: str

    def saved_as(self, *kinds: str) -> list[bytes]:
        return [self._saved(kind, **FILE_OPTIONS[kind]) for kind in kinds]

    def _repr_svg_(self) -> str:
        return self.saved_as("svg")[0].decode()

    def _saved(self, kind: str, **options: Any) -> bytes:
        with house_style():
            # Laid out once for all forms. Left to `savefig`, each would be laid out, and drawn once more to do it.
            if engine := self.get_layout_engine():
                engine.execute(self)
                self.set_layout_engine("none")
                self.set_layout_engine(None)
            self.savefig(buffer := io.BytesIO(), format=kind, **options)
        return buffer.getvalue()


@dataclass(frozen=True)
class Canvas:
    models: Sequence[str]
    subject: str  # what the data is, above every figure, since a figure travels without its page
    narrow: bool = False

    def draw(self, make: Callable[..., Chart], *data: Any) -> "Drawing":
        return Drawing(self, make, data)

    @property
    def crowded(self) -> bool:
        """Whether there are more models than lines that a reader can tell apart."""
        return len(self.models) > len(COLOURS)

    def colour(self, model: str) -> Any:
        place = self.models.index(model)
        return mpl.colormaps["viridis"](0.9 * place / len(self.models)) if self.crowded else COLOURS[place]

    def pen(self, model: str) -> dict[str, Any]:
        """A shape goes with each colour, for print and for colour-blind readers."""
        return {"color": self.colour(model), "marker": MARKERS[self.models.index(model) % len(MARKERS)]}

    def fills(self, factor: str, levels: Iterable[Any]) -> list[Any]:
        return [self.colour(level) if factor == "model" else GREY for level in levels]

    def chart(self, name: str, caption: str, height: float, **grid: Any) -> tuple[Chart, list[Axes]]:
        """On a narrow canvas, panels that lay side by side go one under another."""
        width, columns = NARROW if self.narrow else WIDTH, grid.get("ncols", 1)
        if self.narrow and columns > 1:
            height, grid = (
                0.9 * columns * height,
                grid | {"nrows": columns * grid.get("nrows", 1), "ncols": 1},
            )
        lines = textwrap.wrap(self.subject, int(16 * width))
        chart = Chart((width, min(height, 100) + 0.1 + 0.15 * len(lines)), layout="constrained")
        chart.name, chart.caption = name, caption
        heading = "\n".join(text(line, 120) for line in lines)
        chart.suptitle(heading, x=0.006, horizontalalignment="left", fontsize=7.5, color="#555555")
        panels = list(chart.subplots(squeeze=False, **grid).flat)
        for axes in panels if self.narrow and columns > 1 else ():
            axes.tick_params(labelbottom=True)
        return chart, panels


@dataclass(frozen=True, eq=False)
class Drawing:
    """A chart that is yet to be drawn, by this process or another."""

    canvas: Canvas
    make: Callable[..., Chart]
    data: tuple[Any, ...]

    def chart(self) -> Chart:
        with house_style():
            return self.make(self.canvas, *self.data)


def name_rows(axes: Axes, labels: Iterable[object]) -> None:
    """Names down the side, the first on top."""
    names = [text(label, 44 if axes.figure.bbox.width > NARROW * axes.figure.dpi else 30) for label in labels]
    axes.set_yticks(np.arange(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def plain_log(axis: Any) -> None:
    """A logarithmic axis with ordinary numbers on it."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = sorted(axis.get_view_interval())
    axis.set_major_formatter(numbers := FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(numbers if high / low < 5 else "")
