"""What a figure plugin returns, and how it becomes the same PDF and PNG every time."""

import io
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from zerog_bench.errors import unknown
from zerog_bench.reporting.formats.printing import code_point, one_line

if TYPE_CHECKING:
    import matplotlib.figure

# Dates and version numbers are left out, so that equal figures are equal files.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
}
_STYLE = {
    "pdf.fonttype": 42,  # TrueType: publishers refuse matplotlib's default, Type 3.
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Figure:
    """A caption, and a function that draws the figure."""

    caption: str
    draw: Callable[["matplotlib.figure.Figure"], object]
    """Draws on the empty matplotlib figure that it is given."""
    _: KW_ONLY
    size: tuple[float, float] = (6.5, 2.6)
    """In inches."""

    def render(self, format: str = "pdf") -> bytes:
        """The bytes of the figure's file, in the `format` `pdf` or `png`."""
        import matplotlib.figure
        import matplotlib.style

        if format not in _METADATA:
            raise unknown("figure format", format, _METADATA)
        stream = io.BytesIO()
        with matplotlib.style.context(["default", _STYLE]):
            canvas = matplotlib.figure.Figure(self.size, layout="constrained")
            self.draw(canvas)
            canvas.savefig(stream, format=format, dpi=200, metadata=_METADATA[format])
        return stream.getvalue()


def figure_text(text: str) -> str:
    """`text` as matplotlib needs it: no mathematics, and no letter that its font lacks."""
    from matplotlib.font_manager import findfont, get_font

    drawable = get_font(findfont("DejaVu Sans")).get_charmap()
    letters = (
        letter if ord(letter) in drawable else code_point(letter) for letter in one_line(text)
    )
    return "".join(letters).replace("$", r"\$")
