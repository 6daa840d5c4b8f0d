"""A scene as SVG. It is drawn for a light page, with classes by which a dark one recolours it."""

import html
import json
import math

from workbench.engine.process.drawing.scene import GREY, PADDING, Link, Scene, Shape
from workbench.engine.process.drawing.text import (
    LINE_HEIGHT,
    NAME_SIZE,
    NOTE_SIZE,
    printable,
    text_width,
)
from workbench.engine.process.layout import MARGIN, Point

PAPER, INK = "#ffffff", "#1f2630"
FONT = "Arial, Helvetica, 'Liberation Sans', sans-serif"
STRONGEST_TINT = 0.55  # text must stay legible on it
LONGEST_TITLE = 400
LEGEND_LINE = 18
_MARKS = {
    "start": "M-3 -4.5L5 0L-3 4.5z",
    "end": "M-3.5 -3.5h7v7h-7z",
    "exclusive": "M-4 -4l8 8M4 -4l-8 8",
    "parallel": "M-6 0h12M0 -6v12",
}


def to_svg(scene: Scene, *, stand_alone: bool = True) -> str:
    """A picture that stands alone has its own background and legend."""
    left, top, right, bottom = _bounds(scene)
    # Thick links come last, and so lie on top.
    links = sorted(scene.links, key=lambda link: link.width)
    parts = [*map(_link, links), *map(_shape, scene.shapes)]
    if stand_alone:
        for key in scene.legend:
            parts.append(_legend_line(key.text, key.colour, (left + MARGIN, bottom + MARGIN)))
            right = max(right, left + text_width(key.text, NOTE_SIZE) + 5 * MARGIN)
            bottom += LEGEND_LINE
    box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    if stand_alone:
        parts.insert(0, _tag("title", _escape(scene.title)) + _tag("rect", **box, fill=PAPER))
    return _tag(
        "svg",
        "\n".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=" ".join(map(_spell, box.values())),
        width=box["width"],
        height=box["height"],
        font_family=FONT,
    )


def _bounds(scene: Scene) -> tuple[float, float, float, float]:
    points = [(MARGIN, MARGIN), (scene.size[0] - MARGIN, scene.size[1] - MARGIN)]
    for link in scene.links:
        points += link.route.points
        if label := link.route.label:
            points.append((label[0] + text_width(link.text, NOTE_SIZE), label[1]))
    xs, ys = zip(*points, strict=True)
    return min(xs) - MARGIN, min(ys) - MARGIN, max(xs) + MARGIN, max(ys) + MARGIN


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _spell(value: object) -> str:
    return _escape(value) if isinstance(value, str) else f"{value:.2f}".rstrip("0").rstrip(".")


def _tag(name: str, content: str = "", /, **attributes: object) -> str:
    """`content` is markup. `font_size` is written `font-size`, and `class_` is `class`."""
    spelt = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_spell(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{spelt}>{content}</{name}>"


def _text(text: str, x: float, y: float, size: int, /, **attributes: object) -> str:
    """`y` is the middle of the line."""
    style = {"class_": "wb-ink", "fill": INK} | attributes
    return _tag("text", _escape(text), x=x, y=y + 0.35 * size, font_size=size, **style)


def _group(item: Shape | Link, parts: list[str], **attributes: object) -> str:
    lines = (_escape(line[:LONGEST_TITLE]) for line in item.title.split("\n"))
    title = _tag("title", "\n".join(lines)) if item.title else ""
    choice = item.choice and json.dumps(item.choice, separators=(",", ":"))
    return _tag("g", title + "".join(parts), data_choice=choice, **attributes)


def _legend_line(text: str, colour: str | None, start: Point) -> str:
    x, y = start
    if colour is None:
        return _text(text, x, y, NOTE_SIZE)
    swatch = _tag("rect", x=x, y=y - 3, width=16, height=6, rx=3, fill=colour)
    return swatch + _text(text, x + 22, y, NOTE_SIZE)


def _pairs(points: list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _arrow(points: list[Point], width: float) -> tuple[list[Point], list[Point]]:
    """The curve, cut short so that it does not blunt its head, and the head's corners."""
    tip = points[-1]
    length, spread = 5.5 + 0.8 * width, 2.4 + 0.75 * width
    behind = next((it for it in points[::-1] if math.dist(it, tip) > length), points[0])
    distance = math.dist(behind, tip) or 1
    dx, dy = (tip[0] - behind[0]) / distance, (tip[1] - behind[1]) / distance
    x, y = tip[0] - length * dx, tip[1] - length * dy
    base = (x + dx, y + dy)
    curve = [points[0], *(base if math.dist(it, tip) <= length else it for it in points[1:])]
    return curve, [tip, (x - spread * dy, y + spread * dx), (x + spread * dy, y - spread * dx)]


def _link(link: Link) -> str:
    curve, head = _arrow(link.route.points, link.width)
    path = {"d": f"M{_pairs(curve[:1])}C{_pairs(curve[1:])}", "fill": "none"}
    dashes = "4 3" if link.dashed else None
    parts = [
        _tag("path", **path, stroke=link.colour, stroke_width=link.width, stroke_dasharray=dashes),
        _tag("polygon", points=_pairs(head), fill=link.colour),
    ]
    if link.choice:
        parts.insert(0, _tag("path", **path, class_="wb-reach"))  # a thin line is hard to hit
    if link.text and link.route.label:
        weight = "bold" if link.width > 4 else None
        parts.append(_text(link.text, *link.route.label, NOTE_SIZE, font_weight=weight))
    return _group(link, parts, class_="wb-link")


def _outline(shape: Shape, **style: object) -> str:
    width, height = shape.size
    if shape.kind in ("activity", "silent"):
        box = {"x": -width / 2, "y": -height / 2, "width": width, "height": height}
        return _tag("rect", **box, rx=5 if shape.kind == "activity" else 1.5, **style)
    half = width / 2
    if shape.kind in ("exclusive", "parallel"):
        corners = [(-half, 0.0), (0.0, -half), (half, 0.0), (0.0, half)]
        return _tag("polygon", points=_pairs(corners), **style)
    return _tag("circle", r=half, **style)


def _words(shape: Shape) -> list[str]:
    rows = [(line, NAME_SIZE) for line in shape.lines] + [(it, NOTE_SIZE) for it in shape.notes]
    inner = shape.size[0] / 2 - PADDING
    has_column = bool(shape.value and shape.lines)
    x, anchor = (-inner, None) if has_column else (0, "middle")
    parts = [
        _text(text, x, (row - (len(rows) - 1) / 2) * LINE_HEIGHT, size, text_anchor=anchor)
        for row, (text, size) in enumerate(rows)
    ]
    if shape.value:
        x, anchor = (inner, "end") if has_column else (0, "middle")
        parts.append(_text(shape.value, x, 0, NOTE_SIZE, text_anchor=anchor, font_weight="bold"))
    return parts


def _shape(shape: Shape) -> str:
    tint = 1 if shape.kind == "silent" else 0.07 + (STRONGEST_TINT - 0.07) * shape.heat
    parts = [
        _outline(shape, class_="wb-paper", fill=PAPER),
        _outline(
            shape,
            class_="wb-outline",
            fill=shape.colour,
            fill_opacity=tint,
            stroke=shape.colour,
            stroke_width=2.5 if shape.kind == "end" else 1.2,
        ),
        *_words(shape),
    ]
    if shape.kind in _MARKS and not shape.value:
        colour = "#6b7683" if shape.colour == GREY else shape.colour
        style = {"stroke_width": 1.8, "stroke_linejoin": "round", "stroke_linecap": "round"}
        parts.append(_tag("path", d=_MARKS[shape.kind], fill=colour, stroke=colour, **style))
    return _group(shape, parts, class_="wb-shape", transform=f"translate({_pairs([shape.centre])})")
