"""The report that an operator signs. `compose` writes its content, for HTML and PDF alike."""

from core.report.document.as_html import as_html
from core.report.document.as_pdf import as_pdf
from core.report.document.compose import compose
from core.report.document.wishes import SECTIONS, Wishes
from core.report.explanation import Explanation

__all__ = ["SECTIONS", "WRITERS", "Wishes", "compose", "html_report", "pdf_report"]

WRITERS = {".html": lambda document: as_html(document).encode(), ".pdf": as_pdf}


def html_report(shown: Explanation, wishes: Wishes | None = None) -> str:
    return as_html(compose([shown], wishes or Wishes()))


def pdf_report(shown: Explanation, wishes: Wishes | None = None) -> bytes:
    return as_pdf(compose([shown], wishes or Wishes()))
