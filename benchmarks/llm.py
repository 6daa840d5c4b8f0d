"""What `wb.LLM` adds to a model's own time: `python -m benchmarks.llm`. It asks only a mock."""

import functools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pandas as pd

import workbench as wb
from benchmarks.timing import best_of, print_table
from tests.engine.llm import mock

PAIR = ("Check credit", "Approve order")
LATENCY = 0.1
CONCURRENCY = 8
DOSES = 1_000_000


def time_requests() -> None:
    """The peer is the official client on as many threads, given the questions ready-made."""
    log = wb.EventLog(wb.datasets.order_events())
    questions = wb.LLM().four_eyes(log, *PAIR, preview=True).to_list()
    for_each_row = [row for row in questions for _ in range(row["rows"])]

    def slowly(request: mock.Request) -> mock.Response:
        time.sleep(LATENCY)
        return mock.answers(request)

    with mock.serving() as server, openai.OpenAI(base_url=server.url, api_key="x") as client:
        server.reply = slowly

        def ask(row: dict) -> object:
            format = {"name": "answer", "schema": json.loads(row["schema"])}
            return client.chat.completions.create(
                model="m",
                messages=[
                    {"role": "system", "content": row["instructions"]},
                    {"role": "user", "content": row["data"]},
                ],
                response_format={"type": "json_schema", "json_schema": format},
            )

        def with_client(rows: list[dict]) -> list[object]:
            with ThreadPoolExecutor(CONCURRENCY) as pool:
                return list(pool.map(ask, rows))

        llm = server.llm(concurrency=CONCURRENCY, cache_seconds=0)
        ours = best_of(lambda: llm.four_eyes(log, *PAIR))
        table = [["wb.LLM", len(questions), f"{ours:.2f}", "1.0"]]
        for name, rows in {"each row": for_each_row, "each distinct question": questions}.items():
            theirs = best_of(functools.partial(with_client, rows), repeats=2)
            table.append([f"openai, {name}", len(rows), f"{theirs:.2f}", f"{theirs / ours:.1f}"])
    print_table(["four eyes", "requests", "s", "ratio"], table)


def doses() -> tuple[pd.DataFrame, pd.DataFrame]:
    numbers = np.arange(DOSES)
    orders = pd.DataFrame({"order": numbers // 10, "patient": numbers // 50})
    orders["time"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(numbers % 10 * 8, "h")
    orders = orders.assign(drug="Amoxicillin", dose="500 mg", route="PO")
    return orders.assign(dose=np.where(numbers % 100, "0.5 g", "5 g")), orders


def time_facts() -> None:
    log, llm = wb.EventLog(wb.datasets.order_events(125_000)), wb.LLM()
    model = log.discover(noise=0.2)
    running = log.filter_time(before="2025-06-01", keep="events")
    calls = {
        "conformance": functools.partial(llm.conformance, log, model),
        "next_activity": functools.partial(llm.next_activity, log, running),
        "four_eyes": functools.partial(llm.four_eyes, log, *PAIR),
        "fraud": functools.partial(llm.fraud, log, model=model, four_eyes=[PAIR], amount="amount"),
        "five_rights": functools.partial(llm.five_rights, *doses()),
    }
    table = []
    for name, call in calls.items():
        preview = functools.partial(call, preview=True)
        first, again = best_of(preview, repeats=1), best_of(preview)
        table.append([name, preview().note.partition(".")[0], f"{first:.2f}", f"{again:.2f}"])
    print_table(["a million events or doses", "size", "first, s", "again, s"], table)


if __name__ == "__main__":
    time_requests()
    time_facts()
