"""Blocks as Markdown. It has no charts or pictures: each chart's figures are in a table beside it."""

import re
from collections.abc import Iterable

import pandas as pd

from fiftyone_fairness.reports.blocks import Block, Facts, Heading, Items, Text, Together, cells, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#!$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?=[\s+-]|$)|^=|(?<=^\d)[.)](?=\s)")
# A forge links these even when they are escaped, and notifies whoever is named. A word joiner stops that unseen.
_LINKED = re.compile(r"@(?=\w)|:(?=//)|www(?=\.)|#(?=\d)", re.IGNORECASE)


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def literal(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\u2060", printable(text).strip()))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {literal(block.text)}" + (f": {block.verdict}" if block.verdict else "")
    if isinstance(block, Text):
        return f"**{literal(block.text)}**" if block.style in ("lead", "warning") else literal(block.text)
    if isinstance(block, Items):
        return "\n".join(f"- {literal(text)}" for text in block.texts)
    if isinstance(block, Facts):
        return "\n".join(f"- **{literal(name)}:** {literal(value)}".rstrip() for name, value in block.values.items())
    if isinstance(block, Together):
        return render(block.blocks).strip()
    if not isinstance(block, pd.DataFrame) or block.empty:
        return ""
    header, *rows = ("| " + " | ".join(map(literal, row)) + " |" for row in [list(block.columns), *cells(block)])
    return "\n".join([header, "|---" * block.shape[1] + "|", *rows])
