import workbench as wb
from tests.engine.llm.mock import MODEL, answers, notes, serving
from workbench.extension.llm.displays import answers_table, preview_page

MARKUP = "<img src=x onerror=alert(1)>"


def test_answers_are_marked_as_a_models_and_stay_text():
    with serving() as server:
        server.reply = lambda request: answers(request, reason=MARKUP)
        result = server.llm(cache_seconds=0).sentiment(notes(3), "note", top=2)
    bundle = answers_table(result)._repr_mimebundle_()
    bundle = bundle[0] if isinstance(bundle, tuple) else bundle
    for shown in (bundle["text/html"], bundle["text/plain"], repr(result)):
        assert f"by a language model ({MODEL}) and may be wrong; no answer for 1 row" in shown
    assert "<img" not in bundle["text/html"]


def test_a_preview_shows_its_first_questions_whole():
    rows = [{"note": f"{number} & {'long ' * 100}"} for number in range(5)]
    preview = wb.LLM().sentiment(rows, "note", preview=True)
    page = preview_page(preview)
    assert preview.to_list()[0]["data"] in page["text/plain"]
    assert "5 questions for 5 rows. Nothing was sent." in page["text/html"]
    assert page["text/html"].count("&amp;") == 3
