"""Turning figures into files."""

from dataclasses import replace
from typing import NamedTuple

from gpubench.report.figures.canvas import Drawing
from gpubench.report.painters import Painters


class Images(NamedTuple):
    name: str
    caption: str
    svg: bytes
    png: bytes = b""
    narrow_svg: bytes = b""


def images_of(drawings: list[Drawing], painters: Painters) -> dict[Drawing, Images]:
    for_phones = [replace(own, canvas=replace(own.canvas, narrow=True)) for own in drawings]
    made = painters.map(_paint, [*drawings, *for_phones])
    return {
        drawing: wide._replace(narrow_svg=narrow.svg)
        for drawing, wide, narrow in zip(drawings, made, made[len(drawings) :], strict=False)
    }


def _paint(drawing: Drawing) -> Images:
    chart = drawing.chart()
    return Images(chart.name, chart.caption, *chart.saved_as("svg", *([] if drawing.canvas.narrow else ["png"])))
