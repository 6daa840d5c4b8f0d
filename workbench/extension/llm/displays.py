"""A model's answers under a caption that says so, and a preview with nothing cut off."""

import html

from workbench.engine.errors import count_of
from workbench.engine.llm.results import Answers, Preview
from workbench.extension.table.widget import ResultTable

QUESTIONS_SHOWN = 3
_TEXT_STYLE = (
    "white-space: pre-wrap; word-break: normal; overflow-wrap: anywhere; "
    "max-height: 16em; overflow: auto; margin: 0.3em 1em"
)


def answers_table(answers: Answers) -> ResultTable:
    return ResultTable(answers, caption=answers.note)


def preview_page(preview: Preview) -> dict[str, str]:
    shown = preview.to_arrow()[:QUESTIONS_SHOWN].to_pylist()
    sections = {"Instructions": preview.instructions} if shown else {}
    for number, row in enumerate(shown, 1):
        sections[f"Question {number}, for {count_of(row['rows'], 'row')}"] = row["data"]
    footer = "`.facts` has what the engine found."
    if len(preview) > len(shown):
        footer = f"`.to_pandas()` has all the questions, and {footer}"
    blocks = [f"{title}:\n{text}" for title, text in sections.items()]
    parts = "".join(_section(title, text) for title, text in sections.items())
    return {
        "text/plain": "\n\n".join([preview.note, *blocks, footer]),
        "text/html": f'<div class="tex2jax_ignore mathjax_ignore"><b>{preview.note}</b>{parts}'
        f"<small>{footer.replace('`', '')}</small></div>",
    }


def _section(title: str, text: str) -> str:
    state = "" if title == "Instructions" else " open"
    return (
        f'<details{state} style="margin: 0.5em 0"><summary>{title}</summary>'
        f'<pre style="{_TEXT_STYLE}">{html.escape(text)}</pre></details>'
    )
