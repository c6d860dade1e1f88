"""Reading a figure or a page back, as its reader would see it."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg


def texts_of(figure):
    ticks = [
        t
        for axes in figure.axes
        if axes.axison
        for t in axes.get_xticklabels() + axes.get_yticklabels()
    ]
    within = [text for axes in figure.axes for text in axes.texts]
    return [text for text in (*figure.texts, *within, *ticks) if text.get_text()]


def wording(figure):
    return " ".join(text.get_text() for text in texts_of(figure))


def faults(figure):
    """Text that runs off the figure, into other text, or onto a plot that it is not part of."""
    with figure.saving():
        renderer = FigureCanvasAgg(figure).get_renderer()
        texts = texts_of(figure)
        boxes = [(t.get_text(), t.get_window_extent(renderer).padded(-1)) for t in texts]
    found = [
        f"{text!r} is cut off"
        for text, box in boxes
        if not all(figure.bbox.contains(*corner) for corner in box.corners())
    ]
    extents = np.array([box.extents for _, box in boxes]).reshape(-1, 4)
    starts_before_end = (extents[:, None, :2] <= extents[None, :, 2:]).all(axis=2)
    pairs = np.argwhere(np.triu(starts_before_end & starts_before_end.T, 1))
    found += [f"{boxes[a][0]!r} meets {boxes[b][0]!r}" for a, b in pairs]
    return found + [
        f"{text!r} lies on a plot"
        for text, box in boxes[: len(figure.texts)]
        if any(box.overlaps(axes.bbox) for axes in figure.axes)
    ]


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


class Html(HTMLParser):
    """A page's tags, its visible words, and the words in its figures."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(re.sub(r"<style>.*?</style>", "", page, flags=re.S))
        images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
        self.figure_words = [text for each in images for text in svg_texts(base64.b64decode(each))]
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.words.append(data)
