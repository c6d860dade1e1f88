"""The look of every figure, and the canvas that keeps it. Lengths are in inches, type in points."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.figure
import matplotlib.style
import matplotlib.text

INK = "#1a1a1a"
GREY = "#666666"
FAINT = "#b3b3b3"
WASH = "#efefef"
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MAIN, ACCENT = COLOURS[:2]
# In black and white, the pattern tells apart what the colour did.
DASHES = ("solid", (0, (6, 1.5)), (0, (6, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (3, 1, 1, 1, 1, 1)))
PRIOR_DASH = (0, (2.5, 2))
MARKERS = "os^Dv"

TYPE = 8.0
TITLE_TYPE = 9.5
LINE = 0.135  # from one line of text to the next
EDGE = 0.08
PAGE_WIDTH = 7.1  # two columns of a journal
PANEL_WIDTH = 4.8
NARROW_WIDTH = 3.3  # one column, or a phone
DOTS_PER_INCH = 300

SETTINGS = {
    # The first three have the same widths; matplotlib carries the last with it.
    "font.sans-serif": ["Arial", "Liberation Sans", "Arimo", "DejaVu Sans"],
    "font.size": TYPE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.edgecolor": INK,
    "lines.linewidth": 1.3,
    "lines.solid_capstyle": "butt",
    "lines.scale_dashes": False,
    "savefig.dpi": DOTS_PER_INCH,
    # Text stays text that an editor can change, in the font type that journals accept.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "likelier",
}

_settings_in_use = threading.RLock()


@contextmanager
def house_style(changes: dict[str, Any] | None = None) -> Iterator[None]:
    """Our settings in place of the user's, which come back afterwards."""
    with _settings_in_use, matplotlib.style.context(SETTINGS | (changes or {}), after_reset=True):
        yield


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that saves in the house style and shows in a notebook without pyplot."""

    # matplotlib would embed a font of PostScript outlines as if it were TrueType.
    all_truetype = True

    def wording(self) -> str:
        """All the text on the figure, run together."""
        return "".join(text.get_text() for text in self.findobj(matplotlib.text.Text))

    def savefig(self, *args: Any, **options: Any) -> None:
        with house_style(None if self.all_truetype else {"pdf.fonttype": 3}):
            super().savefig(*args, **options)

    def show(self, warn: bool = True) -> None:
        """Open it in a window, which only pyplot can do."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=220)
        return image.getvalue(), {"width": round(110 * self.get_figwidth())}
