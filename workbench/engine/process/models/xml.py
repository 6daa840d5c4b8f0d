"""Reading and writing the XML of models. Entities are never expanded, and nothing is fetched."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from workbench.engine.errors import FileError, ProcessError

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENCODING = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w.-]+)")
# Readers would turn a bare tab or line break in an attribute into a space.
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | {space: f"&#{ord(space)};" for space in "\t\n\r"}
)


@dataclass(eq=False)
class Element:
    """`tag` has no namespace prefix. `origin` names the file, for messages."""

    tag: str
    attributes: dict[str, str]
    origin: str
    line: int = 0
    text: str = ""
    children: list[Element] = field(default_factory=list, repr=False)

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def find(self, *path: str) -> Element | None:
        """The first child with the first tag, its first child with the second, and so on."""
        element = self
        for tag in path:
            if not (found := element.all(tag)):
                return None
            element = found[0]
        return element

    def contents(self, *containers: str) -> Iterator[Element]:
        """The children in order, each one with a tag in `containers` followed by its own."""
        pending = self.children[::-1]
        while pending:
            yield (element := pending.pop())
            if element.tag in containers:
                pending += element.children[::-1]

    def required(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise self.error(f"A `{self.tag}` has no `{attribute}`")
        return self.attributes[attribute]

    def error(self, message: str, hint: str = "") -> ProcessError:
        place = f"{self.origin}, line {self.line}" if self.line else self.origin
        return ProcessError(f"{message} ({place}).", hint=hint)


def parse(content: bytes | str, origin: str) -> Element:
    """
    >>> parse("<x:net><place id='p'/></x:net>", "the text").children[0].attributes
    {'id': 'p'}
    """
    parser = expat.ParserCreate()
    parser.buffer_text = True
    open_elements = [Element("", {}, origin)]
    texts: list[list[str]] = [[]]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2], attributes, origin, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)
        texts.append([])

    def end(tag: str) -> None:
        open_elements.pop().text = "".join(texts.pop())

    def refuse_entity(name: str, *details: object) -> None:
        raise FileError(
            f"The XML entity `{name}` is not expanded ({origin}, line {parser.CurrentLineNumber}).",
            hint="Remove the DOCTYPE, and write the entity's text in its place.",
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: texts[-1].append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_decoded(content), True)
    except expat.ExpatError as error:
        place = f"{origin}, line {error.lineno}, column {error.offset + 1}"
        raise FileError(f"The XML is broken: {expat.ErrorString(error.code)} ({place}).") from None
    except (LookupError, ValueError) as error:
        raise FileError(f"The XML cannot be decoded: {error} ({origin}, line 1).") from None
    return open_elements[0].children[0]


def _decoded(content: bytes | str) -> bytes | str:
    """expat lacks multi-byte encodings such as Shift JIS. It locates bad bytes in the others."""
    if isinstance(content, bytes) and (declared := _ENCODING.match(content)):
        with contextlib.suppress(LookupError, ValueError):
            return content.decode(declared[1].decode())
    return content


def escape(text: str) -> str:
    """Text as it stands between tags or double quotes.

    >>> escape('R&D "new"')
    'R&amp;D &quot;new&quot;'
    """
    if found := _NOT_IN_XML.search(text):
        raise ProcessError(
            f"The name {text!r} holds the character U+{ord(found[0]):04X}, which XML cannot store.",
            hint="Remove that character from the activity's name in the log.",
        )
    return text.translate(_ESCAPES)
