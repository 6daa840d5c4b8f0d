"""What a picture holds, placed and coloured."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from workbench.engine.process.drawing.text import LINE_HEIGHT, NOTE_SIZE, is_whole, text_width, wrap
from workbench.engine.process.layout import Point, Route, Size

# These read on a light page and on a dark one.
GREY, BLUE, RED, ORANGE, GREEN = "#98a2ae", "#2f7ad6", "#dc3d3d", "#ec8420", "#2fa37c"
PADDING = 9
STRETCHES = (1.2, 1.5, 1.9)

type Kind = Literal["activity", "start", "end", "place", "silent", "exclusive", "parallel"]
type Choice = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """`value` stands beside the name, and `notes` under it. `heat` is from 0 to 1.

    `choice` says what a click on the shape chooses.
    """

    kind: Kind
    size: Size
    centre: Point = (0, 0)
    lines: tuple[str, ...] = ()
    value: str = ""
    notes: tuple[str, ...] = ()
    colour: str = GREY
    heat: float = 0
    title: str = ""
    choice: Choice | None = None


@dataclass(frozen=True)
class Link:
    """The label of the route is where the text begins."""

    route: Route
    width: float = 1.2
    colour: str = GREY
    text: str = ""
    dashed: bool = False
    title: str = ""
    choice: Choice | None = None


class Key(NamedTuple):
    """An entry of the legend."""

    text: str
    colour: str | None = None


@dataclass(frozen=True)
class Scene:
    """`size` is that of the layout. Links that were added to it may reach further."""

    title: str
    size: Size
    shapes: list[Shape]
    links: list[Link]
    legend: list[Key] = field(default_factory=list)


def activity_box(
    name: str, *, widest: float, beside: float = 0, notes: tuple[str, ...] = ()
) -> Shape:
    """A box that holds its text, and has room `beside` it for a value."""
    lines = wrap(name, widest)
    # A wider box is better than a word cut in two, or a name cut short.
    for stretch in STRETCHES:
        if is_whole(lines, name):
            break
        lines = wrap(name, stretch * widest)
    widths = [text_width(line) + beside for line in lines]
    widths += [text_width(note, NOTE_SIZE) for note in notes]
    height = LINE_HEIGHT * (len(lines) + len(notes)) + 11
    return Shape(
        "activity",
        (round(max(widths)) + 2 * PADDING, height),
        lines=tuple(lines),
        notes=notes,
        title=name,
        choice={"activity": name},
    )


def blend(colour: str, heat: float) -> str:
    """From grey to a colour.

    >>> blend(RED, 0) == GREY and blend(RED, 1) == RED
    True
    """
    pairs = zip(bytes.fromhex(GREY[1:]), bytes.fromhex(colour[1:]), strict=True)
    return "#" + bytes(round(cold + heat * (hot - cold)) for cold, hot in pairs).hex()
