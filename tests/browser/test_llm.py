from playwright.sync_api import expect

from tests.engine.llm.mock import MODEL, serving

QUESTION = (
    "wb.LLM('llama.cpp', url={url!r}).four_eyes(log, 'Check credit', 'Approve order', {option})"
)


def test_a_preview_and_then_answers_marked_as_a_models(lab):
    lab.run("log = wb.EventLog(wb.datasets.order_events(100))")
    with serving() as server:
        cell = lab.run(QUESTION.format(url=server.url, option="preview=True"))
        expect(cell.get_by_text("Nothing was sent")).to_be_visible()
        cell.get_by_text("Instructions").click()
        expect(cell.get_by_text("You help an auditor")).to_be_visible()
        assert server.requests == []

        cell = lab.run(QUESTION.format(url=server.url, option="top=2"))
        expect(cell.get_by_text(f"by a language model ({MODEL})")).to_be_visible()
