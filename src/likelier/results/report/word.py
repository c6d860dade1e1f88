"""A report, or tables alone, as a Word document that can go straight into a manuscript.

Everything has one of Word's own styles, so that a journal's template restyles it, and captions are
numbered by fields, so that they renumber when pasted.
"""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph
from rich.cells import cell_len

from likelier.core.errors import LimitError
from likelier.core.version import __version__
from likelier.results.charts import Chart, Forest
from likelier.results.forest_numbers import forest_table
from likelier.results.report.contents import MOST_DRAWN_ROWS, Article, Page
from likelier.results.sections import Table
from likelier.results.terminal import in_words

# A4, whose text also fits on American Letter.
PAPER, MARGIN = (Mm(210), Mm(297)), Mm(20)
TEXT_WIDTH, TALLEST_FIGURE = PAPER[0] - 2 * MARGIN, Mm(215)
FONT, CODE_FONT = "Arial", "Courier New"
TABLE_SIZES = (9, 8)  # points; a table that fits at neither gets a page turned on its side
EMS_PER_LETTER = 0.56  # of Arial's digits
CELL_PADDING = Pt(4)
LONGEST_LABEL = 36  # letters before a label wraps
LABEL_LINES = 3  # a label has room to take no more, up to that width
KEPT_TOGETHER = 30  # lines of a table that is never parted between pages
TWIP = 635  # the unit of Word's lengths, in that of python-docx
_W = nsdecls("w")
# Word may break a line after a hyphen, and so part a number from its sign.
_SIGN_IN_PROSE = re.compile(r"(?<=[ (])-(?=\d)")
_PROSE = ("Normal", "Note", "List Bullet")
_BEFORE_INTERVAL = re.compile(r" (?=\()")
_POWER_OF_TEN = re.compile(r"(?<![\w.])(\d\.\d+|\d(?=e-))e(-?\d+)\b")

# Points of type, then of space before and after, and whether it is bold.
_STYLES = {
    "Normal": (10.5, 0, 8, False),
    "Title": (18, 0, 12, True),
    "Heading 1": (14, 18, 6, True),
    "Heading 2": (11.5, 14, 4, True),
    "Heading 3": (10.5, 10, 4, True),
    "Caption": (9.5, 10, 4, False),
    "List Bullet": (10.5, 0, 4, False),
    "Table Text": (TABLE_SIZES[0], 1.5, 1.5, False),
    "Note": (8.5, 4, 10, False),
    "Code": (8.5, 0, 8, False),
    "toc 1": (10.5, 0, 3, False),
}
# Rules above, below and under the headings, and no others, as journals set a table.
_TABLE_STYLE = f"""<w:style {_W} w:type="table" w:customStyle="1" w:styleId="Journal">
<w:name w:val="Journal"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/>
</w:tblBorders><w:tblCellMar><w:left w:w="{CELL_PADDING // TWIP}" w:type="dxa"/>
<w:right w:w="{CELL_PADDING // TWIP}" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="4"/>
</w:tcBorders></w:tcPr></w:tblStylePr></w:style>"""


def word_report(page: Page) -> bytes:
    """The sections of the HTML report, with the methods first, as a paper has them."""
    manuscript = Manuscript(page.main.title)
    manuscript.paragraph(page.main.title, "Title")
    manuscript.warnings(page.main)
    if page.further:
        headings = ["Methods"] * bool(page.methods) + ["Results"]
        manuscript.contents([*headings, *(article.title for article in page.further)])
    if page.methods:
        manuscript.heading("Methods", 1)
    for names, methods in page.methods:
        if names:
            manuscript.heading(names, 3)
        manuscript.paragraph(methods)
    manuscript.heading("Results", 1)
    told = " ".join(methods for _, methods in page.methods)
    manuscript.article(replace(page.main, read=[x for x in page.main.read if x not in told]))
    for article in page.further:
        manuscript.heading(article.title, 1)
        manuscript.warnings(article)
        manuscript.article(article)
    if page.command:
        manuscript.heading("To run it again", 2)
        manuscript.paragraph(page.command, "Code")
    return manuscript.saved()


def word_tables(tables: Sequence[Table]) -> bytes:
    manuscript = Manuscript(tables[0].title)
    for table in tables:
        manuscript.table(table)
    return manuscript.saved()


class Manuscript:
    """A document that grows at its end. Users' text only ever becomes the text of a run."""

    def __init__(self, title: str) -> None:
        self._document = document = docx.Document()
        self._numbers, self._is_sideways = Counter[str](), False
        section, about = document.sections[0], document.core_properties
        section.page_width, section.page_height = PAPER
        section.left_margin = section.right_margin = MARGIN
        section.top_margin = section.bottom_margin = MARGIN
        about.title, about.author = in_words(title)[:255], ""
        about.comments = f"Made by likelier {__version__}."
        about.created = about.modified = datetime.now(UTC)
        self._styles = {name: self._style(name, *look) for name, look in _STYLES.items()}
        document.styles.element.append(parse_xml(_TABLE_STYLE))
        footer = section.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _append(footer, _field("PAGE", "1"))
        # Or Word would open it in the compatibility mode of python-docx's old template.
        for setting in document.settings.element.iter(qn("w:compatSetting")):
            if setting.get(qn("w:name")) == "compatibilityMode":
                setting.set(qn("w:val"), "15")

    def _style(self, name: str, size: float, before: float, after: float, bold: bool) -> str:
        styles = self._document.styles
        if name not in styles:
            added = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name.startswith("toc"))
            added.base_style = styles["Normal"]
        style = styles[name]
        for templates_own in style.element.xpath(
            ".//w:rFonts | .//w:pBdr | .//w:contextualSpacing"
        ):
            templates_own.getparent().remove(templates_own)
        style.font.name = CODE_FONT if name == "Code" else FONT
        style.font.size, style.font.bold, style.font.color.rgb = Pt(size), bold, RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if name == "Normal" else 1
        return str(style.style_id)

    def saved(self) -> bytes:
        file = io.BytesIO()
        self._document.save(file)
        return file.getvalue()

    def paragraph(self, text: str = "", style: str = "Normal") -> Paragraph:
        self._turn(sideways=False)
        return self._add(text, style)

    def _add(self, text: str, style: str) -> Paragraph:
        code = "\n".join(map(in_words, text.expandtabs(4).splitlines())) if style == "Code" else ""
        paragraph = self._document.add_paragraph(code)
        paragraph._p.style = self._styles[style]  # by name, python-docx searches all the styles
        if text and not code:
            text = _SIGN_IN_PROSE.sub("−", text) if style in _PROSE else text
            _append(paragraph, _run(text, powers=style == "Normal"))
        return paragraph

    def heading(self, text: str, level: int) -> None:
        heading = self.paragraph(text, f"Heading {level}")
        if level == 1:
            mark = self._next("Heading")
            _append(heading, f'<w:bookmarkStart w:id="{mark}" w:name="_Toc{mark}"/>')
            _append(heading, f'<w:bookmarkEnd w:id="{mark}"/>')

    def contents(self, headings: Sequence[str]) -> None:
        """Word's own table of contents, filled in with links. Updating it adds page numbers."""
        self.paragraph("Contents", "Heading 2")
        for mark, text in enumerate(headings, 1):
            opening = _field_start(r'TOC \o "1-1" \h') if mark == 1 else ""
            link = f'<w:hyperlink w:anchor="_Toc{mark}">{_run(text)}</w:hyperlink>'
            closing = _FIELD_END if mark == len(headings) else ""
            _append(self.paragraph(style="toc 1"), opening + link + closing)

    def warnings(self, article: Article) -> None:
        for warning in article.warnings:
            _append(self.paragraph(), _run("Warning. ", bold=True) + _run(warning))

    def article(self, article: Article) -> None:
        if results := " ".join(filter(None, [*article.read, article.answer])):
            self.paragraph(results)
        for part in article.parts:
            if part.title:  # on the same page as what it heads
                first = part.content[0]
                self._turn(sideways=isinstance(first, Table) and _is_wide(first))
                self._add(part.title, "Heading 2")
            for item in filter(None, part.content):
                if isinstance(item, str):
                    self.paragraph(item, "Code" if "\n" in item else "Normal")
                elif isinstance(item, Table):
                    self.table(item, part.title or article.title)
                else:
                    self.figure(item)
        if notes := [*article.notes, *article.source]:
            self.heading("Notes", 2)
            for note in notes:
                self.paragraph(note, "List Bullet")

    def figure(self, chart: Chart) -> None:
        from likelier.results.figures.drawing import printed_pages

        if isinstance(chart, Forest) and len(chart.rows) > MOST_DRAWN_ROWS:
            self.table(forest_table(chart), chart.title)
            return
        try:
            for image, across, down in printed_pages(chart, TEXT_WIDTH / Inches(1)):
                paragraph = self.paragraph()
                paragraph.paragraph_format.keep_with_next = True
                shrinkage = min(1, TEXT_WIDTH / Inches(across), TALLEST_FIGURE / Inches(down))
                shape = paragraph.add_run().add_picture(
                    io.BytesIO(image), Inches(across * shrinkage)
                )
                shape._inline.docPr.set("descr", in_words(chart.title))  # for a screen reader
        except LimitError as error:
            self.paragraph(error.message, "Note")
            return
        caption = self._caption("Figure", f"{chart.title.rstrip('.')}. {chart.caption}")
        caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(0), Pt(12)

    def table(self, table: Table, untitled: str = "") -> None:
        self._turn(sideways=_is_wide(table))
        across = PAPER[1] - 2 * MARGIN if self._is_sideways else TEXT_WIDTH
        size, widths = _fitted(*_needs(table), across)
        caption = self._caption("Table", table.title or untitled, continues=table.continues)
        caption.paragraph_format.keep_with_next = True
        closing = self._add(table.footnote, "Note")  # Word needs a paragraph after a table
        xml = _table_xml(table, self._styles["Table Text"], size or TABLE_SIZES[-1] - 1, widths)
        closing._p.addprevious(parse_xml(xml))

    def _turn(self, *, sideways: bool) -> None:
        if sideways != self._is_sideways:
            is_begun = bool(self._document.element.body.xpath("w:p[1]"))
            section = self._document.add_section() if is_begun else self._document.sections[0]
            section.orientation = WD_ORIENT.LANDSCAPE if sideways else WD_ORIENT.PORTRAIT
            section.page_width, section.page_height = PAPER[::-1] if sideways else PAPER
            self._is_sideways = sideways

    def _caption(self, kind: str, text: str, *, continues: bool = False) -> Paragraph:
        if continues and self._numbers[kind]:  # \c has Word repeat the last number
            number = _field(rf"SEQ {kind} \c \* ARABIC", str(self._numbers[kind]), bold=True)
        else:
            number = _field(rf"SEQ {kind} \* ARABIC", str(self._next(kind)), bold=True)
        caption = self._add("", "Caption")
        _append(caption, _run(f"{kind} ", bold=True) + number + _run(". ", bold=True) + _run(text))
        return caption

    def _next(self, kind: str) -> int:
        self._numbers[kind] += 1
        return self._numbers[kind]


def _table_xml(table: Table, text_style: str, size: int, widths: Sequence[int]) -> str:
    """Written out whole, since python-docx takes time in the square of the rows to fill cells."""
    is_short = sum(1 + len(row[0]) // LONGEST_LABEL for row in table.rows) <= KEPT_TOGETHER
    sized = f'<w:sz w:val="{2 * size}"/>' if size != TABLE_SIZES[0] else ""

    def row(cells: Iterable[str], is_heading: bool) -> str:
        keep = "<w:keepNext/>" if is_heading or is_short else ""
        first_number = len(widths) if is_heading else table.labels
        texts = [x if k < first_number else _number_cell(x) for k, x in enumerate(cells)]
        columns = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>'
            f'<w:vAlign w:val="{"bottom" if is_heading else "top"}"/></w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="{text_style}"/>{keep}'
            f'<w:jc w:val="{"left" if column < table.labels else "right"}"/></w:pPr>'
            f"{_run(text, is_heading, sized, column >= first_number)}</w:p></w:tc>"
            for column, (text, width) in enumerate(zip(texts, widths, strict=True))
        )
        repeats = "<w:tblHeader/>" if is_heading else ""
        return f"<w:tr><w:trPr><w:cantSplit/>{repeats}</w:trPr>{''.join(columns)}</w:tr>"

    has_headings = any(table.columns)
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblStyle w:val="Journal"/>'
        f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
        f'<w:tblLook w:val="{"0020" if has_headings else "0000"}" w:firstRow="{has_headings:d}"/>'
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{row(table.columns, True) * has_headings}"
        f"{''.join(row(cells, False) for cells in table.rows)}</w:tbl>"
    )


def _is_wide(table: Table) -> bool:
    return not _fitted(*_needs(table), TEXT_WIDTH)[0]


def _needs(table: Table) -> tuple[list[int], list[int]]:
    """The letters that each column must have, and those that it would like."""
    least, wanted = [], []
    for column, (heading, *cells) in enumerate(zip(table.columns, *table.rows, strict=True)):
        longest = min(_letters(cells), LONGEST_LABEL)
        unbroken = _letters(part for cell in cells for part in _BEFORE_INTERVAL.split(cell))
        if column < table.labels or not any(map(str.isdigit, "".join(cells))):
            unbroken = max(LONGEST_LABEL // 2, _letters(cells) // LABEL_LINES)
        least.append(max(_letters(heading.split()), min(longest, unbroken)))
        wanted.append(max(_letters(heading.split("\n")), longest, least[-1]))
    return least, wanted


def _letters(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0) + 1  # capitals, bold and % are wider than digits


def _fitted(least: list[int], wanted: list[int], across: int) -> tuple[int, list[int]]:
    """The size of type, which is 0 if none is small enough, and each column's width in twips."""
    room = across - 2 * CELL_PADDING * len(least)
    size = next((s for s in TABLE_SIZES if sum(least) * Pt(s) * EMS_PER_LETTER <= room), 0)
    letter = Pt(size) * EMS_PER_LETTER or max(room, across / 4) / sum(least)
    share = min(1, max(room / letter - sum(least), 0) / max(sum(wanted) - sum(least), 1))
    letters = (low + share * (high - low) for low, high in zip(least, wanted, strict=True))
    return size, [int(count * letter + 2 * CELL_PADDING) // TWIP for count in letters]


def _number_cell(text: str) -> str:
    """With true minus signs, and a line break only between an estimate and its interval."""
    parts = _BEFORE_INTERVAL.split(re.sub(r"(?<![\w.])-(?=\d)", "−", text))
    is_brief = max(map(len, parts)) < LONGEST_LABEL and re.search(r"\d", text)
    return " ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts) if is_brief else text


def _run(text: str, bold: bool = False, further: str = "", powers: bool = False) -> str:
    """Runs of text. With `powers`, which is not for labels, 1.2e-6 is set as a power of ten."""
    look, runs = "<w:b/>" * bold + further, []
    text = in_words(text)
    for place, part in enumerate(_POWER_OF_TEN.split(text) if powers else [text]):
        raised = '<w:vertAlign w:val="superscript"/>' if place % 3 == 2 else ""
        shown = (part, f"{part}\N{NO-BREAK SPACE}×\N{NO-BREAK SPACE}10", part.replace("-", "−"))
        content = f'<w:t xml:space="preserve">{escape(shown[place % 3])}</w:t>'
        runs.append(f"<w:r><w:rPr>{look}{raised}</w:rPr>{content}</w:r>")
    return "".join(runs)


_FIELD_END = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def _field_start(instruction: str) -> str:
    return (
        '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
        f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
        '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
    )


def _field(instruction: str, shown: str, bold: bool = False) -> str:
    field = _field_start(instruction) + _run(shown, bold) + _FIELD_END
    return field.replace("<w:r><w:fld", "<w:r><w:rPr><w:b/></w:rPr><w:fld") if bold else field


def _append(paragraph: Paragraph, xml: str) -> None:
    paragraph._p.extend(parse_xml(f"<w:p {_W}>{xml}</w:p>"))
