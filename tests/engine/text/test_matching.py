"""The short cuts of matching, against Arrow's plain patterns."""

import random
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from workbench.engine.text import matching


@pytest.mark.parametrize("pattern", [r"^\pL$", r"\p{Lu}", r"^\p{Ll}"])
def test_few_words_match_as_many_do(pattern):
    everything = pa.array(map(chr, [*range(0xD800), *range(0x1D000, 0x20000)]))
    plain = everything.filter(~matching.matches(everything, matching._OTHER_LETTERS))
    for words in (plain[:2900], plain[2900:5800], plain[5800:], everything[:1200]):
        expected = pc.match_substring_regex(words, pattern).to_pylist()
        assert matching.matches(words, pattern).tolist() == expected


def test_no_triple_is_missed():
    draw = random.Random(0)
    words = ["".join(draw.choices("abc", k=draw.randrange(6))) for _ in range(500)]
    found = matching.may_have_triples(pa.array(words, pa.large_string())[7:])
    assert all(found[at] for at, word in enumerate(words[7:]) if re.search(r"(.)\1\1", word))
    assert found.mean() < 0.5
