"""Blocks as one HTML page that needs nothing else, runs nothing, and prints well."""

import base64
import itertools
import re
from collections.abc import Iterable, Iterator
from html import escape

import pandas as pd

from fiftyone_fairness.reports import charts
from fiftyone_fairness.reports.blocks import (
    Block,
    Facts,
    Figure,
    Heading,
    Items,
    Pictures,
    Text,
    Together,
    cells,
    printable,
)

_VERDICTS = ("pass", "inconclusive", "fail")
_NUMBER = re.compile(r"[-+]?[\d,.\u221e]*|undefined|[-+]?[\d,.\u221e]+ \(.{1,40} to .{1,40}\)")
_STYLE = """
body { font: 15px/1.5 system-ui, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; color: #1c1c1c; background: #fff;
  max-width: 860px; margin: 0 auto; padding: 32px 20px; overflow-wrap: break-word; }
h1 { font-size: 1.8em; line-height: 1.2; margin: 0 0 .3em; }
h2 { font-size: 1.3em; margin: 1.7em 0 .5em; padding-bottom: .2em; border-bottom: 2px solid #1c1c1c; }
h3 { font-size: 1.05em; margin: 1.4em 0 .3em; }
h4 { font-size: .95em; margin: 1.1em 0 .2em; }
p, ul { margin: .5em 0; }
nav { font-size: .9em; margin: .8em 0; } nav a { color: #0b5a94; margin-right: 1em; display: inline-block; }
.lead { font-size: 1.12em; font-weight: 600; }
.note, figcaption { color: #555; font-size: .88em; }
.warning { border: 1px solid #a84300; color: #7d3200; padding: .4em .8em; font-weight: 600; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; margin: .6em 0; font-size: .86em; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .28em .6em; border-bottom: 1px solid #ddd; }
thead th { border-bottom: 1px solid #777; vertical-align: bottom; }
.number { text-align: right; } td.number { white-space: nowrap; }
.facts th { width: 11em; font-weight: 600; } .facts td { overflow-wrap: anywhere; }
.facts td:empty { height: 2.8em; border-bottom-color: #777; }
.verdict { font-size: .78rem; font-weight: 700; text-transform: uppercase; letter-spacing: .03em; white-space: nowrap;
  padding: .05em .5em; border: 1.5px solid; border-radius: 3px; }
h3 .verdict, h4 .verdict { margin-right: .6em; }
.pass { color: #00694b; } .inconclusive { color: #7f5a00; border-style: dashed; } .fail { color: #b03200; }
figure { margin: .6em 0; } figure svg { display: block; width: 100%; max-width: 720px; height: auto; }
figure svg text { font-family: inherit !important; } figure img { height: 120px; margin: 0 4px 0 0; }
@page { margin: 18mm 16mm; @bottom-right { content: counter(page) " of " counter(pages); font: 8pt sans-serif; } }
@media print {
  body { font-size: 10pt; max-width: none; padding: 0; } nav { display: none; } .wide { overflow: visible; }
  h2, h3, h4 { break-after: avoid; } figure, tr, section, .facts { break-inside: avoid; }
  table:has(th:nth-child(5)) td.number { white-space: normal; } figure svg { max-width: 150mm; }
}
"""


def render(title: str, blocks: list[Block]) -> str:
    numbers = itertools.count()
    links = "".join(f'<a href="#{_anchor(own)}">{_text(own.text)}</a>' for own in _chapters(blocks))
    first, *rest = (_block(block, numbers) for block in blocks)
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
            'img-src data:">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{_text(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
            first,
            f"<nav>{links}</nav>",
            *rest,
            "</body>\n</html>\n",
        ]
    )


def _chapters(blocks: Iterable[Block]) -> Iterator[Heading]:
    for block in blocks:
        if isinstance(block, Together):
            yield from _chapters(block.blocks)
        elif isinstance(block, Heading) and block.level == 2:
            yield block


def _anchor(heading: Heading) -> str:
    return re.sub(r"\W+", "-", heading.text.lower(), flags=re.ASCII)


def _text(text: object) -> str:
    return escape(printable(text))


def _badge(verdict: str) -> str:
    return f'<span class="verdict {verdict}">{verdict}</span>' if verdict in _VERDICTS else _text(verdict)


def _block(block: Block, numbers: Iterator[int]) -> str:
    if isinstance(block, Heading):
        anchor = f' id="{_anchor(block)}"' if block.level == 2 else ""
        return f"<h{block.level}{anchor}>{_badge(block.verdict)}{_text(block.text)}</h{block.level}>"
    if isinstance(block, Text):
        return f'<p class="{block.style}">{_text(block.text)}</p>'
    if isinstance(block, Items):
        return "<ul>" + "".join(f"<li>{_text(text)}</li>" for text in block.texts) + "</ul>"
    if isinstance(block, Facts):
        rows = (f"<tr><th>{_text(name)}</th><td>{_text(value)}</td></tr>" for name, value in block.values.items())
        return f'<table class="facts">{"".join(rows)}</table>'
    if isinstance(block, Figure):
        drawn = charts.svg(block.chart, prefix=f"c{next(numbers)}-")
        return f'<figure role="img" aria-label="{_text(block.title)}">{drawn}</figure>'
    if isinstance(block, Pictures):
        images = (f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(own).decode()}">' for own in block.jpegs)
        return f"<figure>{''.join(images)}<figcaption>{_text(block.caption)}</figcaption></figure>"
    if isinstance(block, Together):
        return "<section>\n" + "\n".join(_block(own, numbers) for own in block.blocks) + "\n</section>"
    return _table(block)


def _table(frame: pd.DataFrame) -> str:
    rows, names = cells(frame), list(map(str, frame.columns))
    if not rows:
        return ""
    sides = [
        ' class="number"' if i > 0 and all(_NUMBER.fullmatch(row[i]) for row in rows) else "" for i in range(len(names))
    ]
    shows = [_badge if name == "Verdict" else _text for name in names]
    head = "".join(f"<th{side}>{_text(name)}</th>" for name, side in zip(names, sides, strict=True))
    body = "\n".join(
        "<tr>"
        + "".join(f"<td{side}>{show(own)}</td>" for own, side, show in zip(row, sides, shows, strict=True))
        + "</tr>"
        for row in rows
    )
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>'
