"""The modal expressions of texts. Only sentences with a telling word are read."""

import numpy as np
import pyarrow as pa

from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.modality import english, german
from workbench.engine.text.tokens import strings

SENTENCES_A_REPORT = 5_000
# A text without full stops would otherwise be repeated whole for each of its cues.
CONTEXT_TOKENS = 150


def modalities(corpus: Corpus) -> Findings:
    """Rows of `modality`, `cue`, `start`, `end` and `sentence`."""
    tokens, offsets, job = corpus.tokens, corpus.sentence_offsets, current_job()
    folded, written = strings(tokens.folded), strings(tokens.words)
    found: list[tuple[int, int, int, int, str]] = []
    for language, rules in (("en", english), ("de", german)):
        is_own = np.repeat(corpus.languages == language, tokens.counts)
        telling = np.flatnonzero(is_own & tokens.among(rules.WORDS)[tokens.codes])
        sentences = np.unique(np.searchsorted(offsets, telling, "right"))
        bounds = zip(offsets[sentences - 1].tolist(), offsets[sentences].tolist(), strict=True)
        for done, (start, stop) in enumerate(bounds):
            if done % SENTENCES_A_REPORT == 0:
                job.report("Reading modal verbs", done / len(sentences))
            codes = tokens.codes[start:stop].tolist()
            for cue in rules.cues([folded[it] for it in codes], [written[it] for it in codes]):
                first, last = start + cue.first, start + cue.last
                context = max(start, first - CONTEXT_TOKENS), min(stop - 1, last + CONTEXT_TOKENS)
                found.append((first, last, *context, cue.modality))
    found.sort()
    places = np.array([row[:4] for row in found], np.int64).reshape(-1, 4)
    firsts, lasts, context_firsts, context_lasts = places.T
    owners, table = corpus.spans(firsts, tokens.ends(lasts), "cue")
    sentence = tokens.between(tokens.starts[context_firsts], tokens.ends(context_lasts))
    table = table.add_column(0, "modality", pa.array([row[4] for row in found], types.STRING))
    return Findings(owners, table.append_column("sentence", sentence))
