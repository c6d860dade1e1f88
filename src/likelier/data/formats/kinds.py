"""What kind of file some bytes are, by the signature that its format begins with."""

import re
from collections.abc import Collection
from pathlib import PurePath

from likelier.core.errors import DataError

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04",
    # Microsoft's old container holds a Word document or a workbook.
    "office": rb"\xd0\xcf\x11\xe0",
    # Before version 13: the release, the byte order, then 1.
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
    "por": rb".{0,200}SPSS PORT FILE",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "rm5": rb".{0,1000}<COCHRANE_REVIEW",
}

_SAVE = "Save the table as CSV, or as an Excel, OpenDocument, Stata, SPSS or SAS file."
_COPY = "Copy the table into a spreadsheet, and give that."
_UNPACK = "Unpack it, and give the table in it."
_FROM_R = (
    'In R, save a table with write.csv(table, "data.csv"), '
    'or the data of a model with dump(names, "data.R").'
)
_WORD = ("a Word document", _COPY)
_RDS = ("an R .rds file", _FROM_R)
_RDATA = ("an R workspace (.RData)", _FROM_R)
_UNREAD = {
    rb"[XB]\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n\d+\r?\n\d+\r?\n": _RDS,
    rb"RD[XAB][23]\r?\n": _RDATA,
    rb"PAR1[\0-\x1f]": ("a Parquet file", f"{_SAVE} From Python, give it as a data frame."),
    rb"ARROW1\0|FEA1\0": ("an Arrow or Feather file", _SAVE),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalogue of formats", "Give the .sas7bdat file."),
    rb"\*\*COMPRESSED\*\*": ("a SAS CPORT file", "Export it with the XPORT engine, or as CSV."),
    rb"SQLite format 3\0": ("an SQLite database", _SAVE),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", _SAVE),
    rb"\x89HDF|MATLAB \d\.\d MAT": ("an HDF5 or MATLAB file", _SAVE),
    rb"\x93NUMPY|\x80[\x02-\x05]": ("a NumPy or pickle file", _SAVE),
    rb"%PDF-": ("a PDF document", _COPY),
    rb"\{\\rtf": ("an RTF document", _COPY),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": (
        "a picture",
        "Type its table into a spreadsheet.",
    ),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"BZh\d1AY": ("a bzip2 archive", _UNPACK),
    rb"\xfd7zXZ": ("an xz archive", _UNPACK),
    rb".{257}ustar": ("a tar archive", _UNPACK),
}
# R compresses its files in several ways, and these others have no sure signature.
_UNREAD_SUFFIXES = {
    ".rds": _RDS,
    ".rdata": _RDATA,
    ".rda": _RDATA,
    ".dbf": ("a dBase file", _SAVE),
    ".jmp": ("a JMP file", _SAVE),
    ".mtw": ("a Minitab worksheet", _SAVE),
}
# By how the name of something in the zip file begins.
_UNREAD_ZIPS = {
    "word/": _WORD,
    "ppt/": ("a PowerPoint presentation", _COPY),
    "Index/Document.iwa": ("an Apple Numbers or Pages document", _SAVE),
    "xdata.json": ("a jamovi or JASP file", _SAVE),
    "outputViewer": ("SPSS output", "Give the data, which are in a .sav file."),
}
_UNREAD_TEXTS = {
    r"[^\r\n]*\0": ("a binary file of some other kind", _SAVE),
    r"\s*(<!doctype html|<html|<table|MIME-Version:)": (
        "a web page",
        "Open it in Excel, and save it as a workbook.",
    ),
    r"\s*<\?xml": ("an XML file", _SAVE),
    r'\s*(\{\s*"|\[\s*\{)': ("a JSON file", f"That is read only as the data of a model. {_SAVE}"),
}
_HEAD = 2_000


def kind_of(data: bytes, source: str) -> str:
    """A key of `_SIGNATURES`, or "text". A format that is not read is refused by name."""
    kind = next((k for k, start in _SIGNATURES.items() if re.match(start, data, re.S)), "text")
    if (
        kind == "office"
        and "WordDocument".encode("utf-16-le") in data
        and "Workbook".encode("utf-16-le") not in data
    ):
        raise _not_read(source, *_WORD)
    if kind == "text":
        suffix = PurePath(source).suffix.lower()
        if suffix in _UNREAD_SUFFIXES and b"\0" in data[:_HEAD] + data[-_HEAD:]:
            raise _not_read(source, *_UNREAD_SUFFIXES[suffix])
        for start, (name, remedy) in _UNREAD.items():
            if re.match(start, data, re.S):
                raise _not_read(source, name, remedy)
    return kind


def refuse_other_zips(names: Collection[str], mimetype: bytes, source: str) -> None:
    """Many programs' documents are zip files. OpenDocument says which in its `mimetype`."""
    if mimetype.endswith((b"opendocument.text", b"opendocument.presentation")):
        raise _not_read(source, "an OpenDocument text or presentation", _COPY)
    for start, (name, remedy) in _UNREAD_ZIPS.items():
        if any(member.startswith(start) for member in names):
            raise _not_read(source, name, remedy)


def refuse_other_texts(text: str, source: str) -> None:
    for start, (name, remedy) in _UNREAD_TEXTS.items():
        if re.match(start, text[:_HEAD], re.IGNORECASE):
            raise _not_read(source, name, remedy)


def _not_read(source: str, name: str, remedy: str) -> DataError:
    return DataError(f"{source} is {name}, and not a table that likelier reads. {remedy}")
