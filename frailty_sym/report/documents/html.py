"""A document as a self-contained page, or as a part of a notebook's."""

from __future__ import annotations

from collections.abc import Sequence

from frailty_sym.report.documents.blocks import Document, Link
from frailty_sym.report.page import render


def page(document: Document, links: Sequence[Link] = ()) -> str:
    """`links` lead up to the rest of a site."""
    return render("document.html", document.title, blocks=document.blocks, links=links)


def fragment(document: Document) -> str:
    return render("fragment.html", document.title, blocks=document.blocks)
