"""The look of every figure. Lengths are in inches; type, line widths and dashes in points."""

INK = "#1a1a1a"
GREY = "#666666"
FAINT = "#b3b3b3"
WASH = "#efefef"
WHITE = "#ffffff"
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MAIN, ACCENT = COLOURS[:2]
# In black and white, the pattern tells apart what the colour did.
DASHES = ((), (6, 1.5), (6, 1.5, 1, 1.5), (1, 1.2), (3, 1, 1, 1, 1, 1))
PRIOR_DASH = (2.5, 2)
MARKERS = "os^Dv"
# By their lightness alone, the first three colours would be nearly one grey.
GREYS = dict(zip(COLOURS, (0.22, 0.58, 0.4, 0.72, 0.5, 0.8, 0.0), strict=True))

POINT = 1 / 72
# The first three have the same widths; matplotlib carries the last with it.
FAMILIES = ("Arial", "Liberation Sans", "Arimo", "DejaVu Sans")
TYPE = 8.0
TITLE_TYPE = 9.5
LINE = 0.135  # from one line of text to the next
EDGE = 0.08
PAGE_WIDTH = 7.1  # two columns of a journal
PANEL_WIDTH = 4.8
NARROW_WIDTH = 3.3  # one column, or a phone


def colour_of(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def dashes_of(series: int) -> tuple[float, ...]:
    return DASHES[series % len(DASHES)]


def marker_of(series: int) -> str:
    return MARKERS[series % len(MARKERS)]
