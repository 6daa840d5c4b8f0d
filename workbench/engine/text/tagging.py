"""Parts of speech from HanTa, as the tags of Universal Dependencies."""

import functools
import itertools
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.engine.extras import import_extra
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.text import scanner
from workbench.engine.text.corpus import Corpus
from workbench.engine.text.tokens import strings

# HanTa's search gives up on very improbable sentences, and is slow on very long words.
MOST_WORDS, LONGEST_WORD = 200, 40
WORDS_REMEMBERED = 1 << 17

_MODELS = {"en": "morphmodel_en.pgz", "de": "morphmodel_ger.pgz"}
# The starts of the tags of CLAWS 5 and of STTS. The first that fits counts.
_PREFIXES = {
    "en": "AJ ADJ, ORD ADJ, AT DET, DT DET, AVP ADP, AV ADV, CJC CCONJ, CJ SCONJ, CRD NUM, "
    "DPS PRON, EX PRON, PN PRON, ITJ INTJ, NN NOUN, NP PROPN, POS PART, TO PART, XX PART, "
    "PR ADP, VV VERB, V AUX",
    "de": "ADJ ADJ, ADV ADV, PROAV ADV, PWAV ADV, AP ADP, PTKVZ ADP, ART DET, PDAT DET, PIAT DET, "
    "PPOSAT DET, PWAT DET, PRELAT DET, CARD NUM, ITJ INTJ, PTKANT INTJ, KON CCONJ, KOKOM ADP, "
    "KOU SCONJ, NE PROPN, NN NOUN, TRUNC NOUN, PTKA ADV, PTK PART, P PRON, VV VERB, V AUX",
}
_OF_KIND = {
    scanner.NUMBER: "NUM",
    scanner.URL: "SYM",
    scanner.EMAIL: "SYM",
    scanner.MENTION: "PROPN",
    scanner.SIGN: "SYM",
    scanner.STOP: "PUNCT",
}
_CLITIC = re.compile(r"(?i)(?<=.)(?=n't$|'(?:s|d|m|ll|re|ve)$)|(?<=^can)(?=not$)")


@functools.cache
def _tagger(language: str) -> Any:
    module = import_extra("HanTa.HanoverTagger", extra="tagging", purpose="Tagging parts of speech")
    # Given a bare name, HanTa would unpickle a file of that name in the working folder.
    tagger = module.HanoverTagger(str(Path(str(module.__file__)).with_name(_MODELS[language])))
    # Most of its time goes into analysing the same words again.
    tagger._tag_word = functools.lru_cache(WORDS_REMEMBERED)(tagger._tag_word)
    return tagger


@functools.cache
def _universal(tag: str, language: str) -> str:
    pairs = (pair.split() for pair in _PREFIXES[language].split(","))
    return next((universal for prefix, universal in pairs if tag.startswith(prefix)), "X")


def _tag(words: list[str], language: str) -> list[str]:
    """The tagger knows "do" and "n't" apart. The token gets the tag of its first part."""
    parts = [_CLITIC.split(word, 1) if language == "en" else [word] for word in words]
    tags = _tagger(language).tag_sent(list(itertools.chain(*parts)), taglevel=0)
    firsts = itertools.accumulate(map(len, parts[:-1]), initial=0)
    return [_universal(tags[first], language) for first in firsts]


def parts_of_speech(corpus: Corpus) -> pa.Array:
    """A tag for each token. Words of other languages than English and German get null."""
    tokens, job = corpus.tokens, current_job()
    words = [word.replace("\u2019", "'")[-LONGEST_WORD:] for word in strings(tokens.words)]
    tags: list[str | None] = [None] * len(tokens.codes)
    for first, stop in itertools.pairwise(corpus.sentence_offsets.tolist()):
        language = str(corpus.languages[tokens.owners[first]]) or "en"
        for start in range(first, stop, MOST_WORDS) if language in _MODELS else ():
            job.report("Tagging parts of speech", start / len(tags))
            part = slice(start, min(start + MOST_WORDS, stop))
            tags[part] = _tag([words[code] for code in tokens.codes[part]], language)
    kinds = tokens.kinds.tolist()
    return pa.array(map(_OF_KIND.get, kinds, tags, strict=True), types.STRING, size=len(tags))
