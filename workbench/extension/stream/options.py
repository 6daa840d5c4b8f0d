"""The line of `%%epl`."""

import keyword
import re
from dataclasses import dataclass, field

from workbench.engine.errors import QueryError, suggest

_EXAMPLES = {"-o": "matches", "--time": "created_at", "--type": "kind", "--unit": "ms"}
OPTIONS = (*_EXAMPLES, "--send")

# Not shlex, which would take the backslashes out of a path.
_WORD = re.compile(r"""(?:(?P<option>--\w+)=)?(?P<word>"[^"]*"|'[^']*'|\S+)""")


@dataclass
class Options:
    """`replay` has the keywords for `wb.epl`. `input` is a name, or a path if `is_file`."""

    input: str | None = None
    is_file: bool = False
    output: str | None = None
    replay: dict[str, str | bool] = field(default_factory=dict)


def parse_options(line: str) -> Options:
    """
    >>> parse_options("logins --time 'seen at' -o found")
    Options(input='logins', is_file=False, output='found', replay={'time': 'seen at'})
    """
    options = Options()
    words = (word for pair in _WORD.findall(line) for word in pair if word)
    for word in words:
        if word == "--send":
            options.replay["send"] = True
        elif word in _EXAMPLES:
            value = next(words, "-")
            if value.startswith("-"):
                raise QueryError(f"`{word}` needs a name, as in `{word} {_EXAMPLES[word]}`.")
            if word == "-o":
                options.output = check_output(value)
            else:
                options.replay[word.removeprefix("--")] = _unquoted(value)
        elif word.startswith("-"):
            hint = suggest(word, OPTIONS, "options")
            raise QueryError(f"There is no option `{word}`.", hint=hint)
        elif options.input is None:
            options.input, options.is_file = _unquoted(word), not word.isidentifier()
        else:
            message = f"`%%epl` takes one stream or table, not `{options.input}` and `{word}`."
            raise QueryError(message, hint="The rule starts on the next line.")
    return options


def check_output(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise QueryError("`-o` needs the name of a Python variable, as in `-o totals`.")
    return name


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word
