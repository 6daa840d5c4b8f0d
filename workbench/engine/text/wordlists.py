"""The word lists in words/. Spaces separate entries, and `_` is a space within one."""

import functools
import importlib.resources
import tomllib
from collections.abc import Mapping
from typing import Any

LANGUAGES = ("en", "de")


@functools.cache
def _file(name: str) -> dict[str, Any]:
    path = importlib.resources.files("workbench.engine.text") / "words" / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


def _entries(text: str) -> list[str]:
    return [entry.replace("_", " ") for entry in text.split()]


@functools.cache
def listed(file: str, name: str) -> frozenset[str]:
    return frozenset(_entries(_file(file)[name]))


def lines(file: str, name: str) -> list[str]:
    return [line for line in _file(file)[name].splitlines() if line and not line.startswith("#")]


def groups(file: str, name: str) -> dict[str, list[str]]:
    return {key: _entries(text) for key, text in _file(file)[name].items()}


def valences(language: str) -> dict[str, float]:
    by_valence = groups(language, "valence")
    return {word: float(valence) for valence, words in by_valence.items() for word in words}


def dictionary(language: str) -> Mapping[str, str]:
    """simplemma's lemma for each form of a word."""
    from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(language)
