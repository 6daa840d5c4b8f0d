"""Accuracy and speed of text analysis: `python benchmarks/text.py FOLDER [--model [--all]]`.

The folder has VADER's rated sentences as sentiment.parquet (`source`, `text`, `rating`).
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import py3langid
from sklearn.feature_extraction.text import TfidfVectorizer
from timing import best_of, print_table

import workbench as wb
from workbench.engine.text.sentiment.lexicons import vader

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SAMPLE, SENTENCES_A_DOCUMENT, SMALL, COPIES = 400, 20, 100, 10
WORD = re.compile(r"\w+(?:['-]\w+)*")
# Six of the nine types, in the plainest form that finds their usual spellings.
ENTITY = re.compile(
    r"(?P<URL>https?://\S+)|(?P<EMAIL>\b[\w.+-]+@[\w-]+\.[\w.]+)|(?P<MONEY>[$€£] ?\d[\d.,]*)"
    r"|(?P<DATE>\b\d{1,4}[-./]\d\d?[-./]\d{2,4})|(?P<TIME>\b\d\d?:\d\d)|(?P<PHONE>\+\d[\d -]{6,})"
)
FIRST_CALL = """
import time, workbench as wb
started = time.perf_counter()
wb.Text(["Die Lieferung war gut", "So good", "Très bon produit"]).sentiment()
print(time.perf_counter() - started)
"""


def by_vader(texts: list[str]) -> list[float]:
    return [vader().polarity_scores(text)["compound"] for text in texts]


def accuracy(rated: pd.DataFrame, model: str | None, whole: bool) -> None:
    lines = []
    for source, own in rated.groupby("source"):
        ours = wb.Text(own, "text").sentiment().to_pandas().sentiment.to_numpy()
        scores = by_vader(own.text.tolist()), np.nan_to_num(ours)
        line = [source, *(f"{np.corrcoef(it, own.rating)[0, 1]:.3f}" for it in scores)]
        line.append(f"{np.isnan(ours).sum()} of {len(own):,}")
        if model:
            chosen = own if whole else own.sample(SAMPLE, random_state=0)
            found = wb.Text(chosen, "text").sentiment(model=model).to_pandas()
            line.append(f"{found.sentiment.fillna(0).corr(found.rating):.3f} on {len(found):,}")
        lines.append(line)
    print("Pearson's r with the ratings. A null counts as 0.")
    print_table(["Source", "VADER", "Default", "Nulls", *[model] * bool(model)], lines)


PEERS: dict[str, tuple[str, Callable[[list[str]], object]]] = {
    "tokens": ("re, without spans", lambda texts: [WORD.findall(it) for it in texts]),
    "languages": ("py3langid", lambda texts: [py3langid.classify(it) for it in texts]),
    "keywords": (
        "TfidfVectorizer",
        lambda it: TfidfVectorizer(stop_words="english").fit_transform(it),
    ),
    "entities": ("re, six types", lambda texts: [[*ENTITY.finditer(it)] for it in texts]),
    "sentiment": ("vaderSentiment", by_vader),
}


def cpu_seconds(run: Callable[[], object]) -> float:
    started = time.process_time()
    run()
    return time.process_time() - started


def speed(title: str, texts: pd.Series, analyses: list[str], *, with_peers: bool = True) -> None:
    frame, listed = texts.to_frame("text"), texts.tolist()
    size = sum(len(text.encode()) for text in listed) / 1e6
    lines = []
    for name in analyses:

        def ours(name: str = name) -> object:
            return getattr(wb.Text(frame, "text"), name)()

        seconds, cpu = best_of(ours, 5), min(cpu_seconds(ours) for _ in range(3))
        line = [name, f"{seconds * 1e3:,.1f}", f"{size / seconds:.1f}", f"{size / cpu:.1f}"]
        if with_peers and name in PEERS:
            peer, run = PEERS[name]
            theirs = best_of(lambda run=run: run(listed), 2)
            line += [peer, f"{size / theirs:.1f}", f"{theirs / seconds:.1f}x"]
        lines.append(line + [""] * (7 - len(line)))
    print(f"{title}: {len(texts):,} distinct texts, {size:.2f} MB, with language detection")
    print_table(["Analysis", "ms", "MB/s", "MB a CPU second", "Peer", "Its MB/s", "Ratio"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", nargs="?", const=MODEL, help="also score with this model")
    parser.add_argument(
        "--all", action="store_true", help=f"give it all rows, not {SAMPLE} a source"
    )
    options = parser.parse_args()
    rated = pd.read_parquet(options.folder / "sentiment.parquet")
    accuracy(rated, options.model, options.all)

    texts = rated.text.drop_duplicates(ignore_index=True)
    analyses = [*PEERS, "summaries", "modality"]
    speed("Sentences", texts, analyses)
    documents = texts.groupby(texts.index // SENTENCES_A_DOCUMENT).agg(" ".join)
    speed("Documents", documents, analyses, with_peers=False)
    speed("Messages", wb.datasets.feedback(20_000).body.drop_duplicates(), analyses)
    speed("Few", texts[:SMALL], [*PEERS])
    copies = pd.concat([texts + f" {copy}" for copy in range(COPIES)])
    speed("Many", copies, analyses, with_peers=False)
    first = subprocess.check_output([sys.executable, "-c", FIRST_CALL])
    print(
        f"The first call of a process, which loads kernels and dictionaries: {float(first):.1f} s"
    )


if __name__ == "__main__":
    main()
