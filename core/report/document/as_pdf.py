"""A report as PDF. typst gets the content as JSON, so no text is ever read as markup."""

import re
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import orjson

from core.report.document.model import Document, Plot, Table, Text
from core.report.document.vector import to_svg
from core.report.exports.about import one_line

_NARROW, _WIDE = (360, 290), (740, 300)
# typst brings its own fonts for Latin, Greek and Cyrillic, and for the signs that Voltleaf writes.
_UNUSUAL = re.compile("[^\x00-\u024fΑ-ΡΣ-ώЀ-џ−≈≤≥…→←▸•‘’“”⁰⁴⁵⁶⁷⁸⁹\u200c\u200d]")
_NO_FONT = (
    "The computer that wrote this has no font for some letters. They are printed as their Unicode "
    "numbers, such as [U+{:04X}]. Install a font that has them, such as Noto, or write HTML."
)


def _plain(value: Any) -> Any:
    """Content as JSON values, with each block's kind and with figures drawn."""
    if isinstance(value, str):
        return "\n".join(map(one_line, value.split("\n")))
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if not hasattr(value, "__dataclass_fields__"):
        return value
    fields = {k: v for k, v in vars(value).items() if k not in ("figure", "region", "findings")}
    if isinstance(value, Table):
        fields |= {"rows": value.rows[: value.printed], "listed": len(value.rows)}
    plain = {name: _plain(each) for name, each in fields.items()} | {"kind": type(value).__name__}
    if isinstance(value, Plot):
        plain["svg"] = to_svg(value.figure, *(_WIDE if value.wide else _NARROW))
    return plain


@cache
def _fonts() -> Any:
    import typst

    return typst.Fonts()


@cache
def _letters(path: str, index: int) -> frozenset[int]:
    from fontTools.ttLib import TTFont, TTLibError

    with suppress(OSError, KeyError, TTLibError), TTFont(path, fontNumber=index, lazy=True) as font:
        return frozenset(font.getBestCmap() or ())
    return frozenset()


def _without_font(text: str) -> set[int]:
    """typst would print these as empty boxes, or leave them out of a figure."""
    missing = set(map(ord, _UNUSUAL.findall(text)))
    for font in _fonts().fonts():
        if missing and font.path and "LastResort" not in font.family:
            missing -= _letters(font.path, font.index)
    return missing


def as_pdf(document: Document) -> bytes:
    import typst

    content = _plain(document)
    text = orjson.dumps(content).decode()
    if missing := _without_font(text):
        content["answer"].insert(0, _plain(Text(_NO_FONT.format(min(missing)), "caution")))
        text = (
            orjson.dumps(content).decode().translate({code: f"[U+{code:04X}]" for code in missing})
        )
    return typst.compile(
        files("core.report").joinpath("templates/report.typ").read_bytes(),
        font_paths=_fonts(),
        sys_inputs={"content": text},
    )
