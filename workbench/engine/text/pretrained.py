"""Models from the Hugging Face hub or a folder. No code of theirs runs, and no pickle is read."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import TextError
from workbench.engine.extras import import_extra
from workbench.engine.jobs import current_job
from workbench.engine.text import languages
from workbench.engine.text.corpus import Corpus

type Models = str | os.PathLike[str] | Mapping[str, str | os.PathLike[str]]

TEXTS_A_ROUND, TOKENS_A_BATCH, LONGEST_WINDOW = 1024, 1024, 512
# A model without a neutral label is sure of nearly every text, so its degrees lie in the logits.
SOFTENING = 4
_POLARITIES = {"very negative": -1.0, "negative": -1.0, "neg": -1.0, "neutral": 0.0, "neu": 0.0}
_POLARITIES |= {"positive": 1.0, "pos": 1.0, "very positive": 1.0}


class Window(NamedTuple):
    """The model's output for a stretch of one text."""

    text: int
    logits: np.ndarray
    encoding: Any


def texts_by_model(corpus: Corpus, models: Models) -> Iterator[tuple[str, np.ndarray]]:
    """A lone model is for English, or for the language that the texts were said to be in."""
    if not isinstance(models, Mapping):
        models = {corpus.language or "en": models}
    if not all(isinstance(name, str | os.PathLike) for name in models.values()):
        raise TextError("`model` takes a model's name or folder, or a dict of them by language.")
    chosen: dict[str, np.ndarray] = {}
    for language, name in models.items():
        is_own = corpus.languages == languages.check(language)
        chosen[os.fspath(name)] = chosen.get(os.fspath(name), False) | is_own
    if (corpus.languages != languages.NO_LANGUAGE).any() and not np.any([*chosen.values()]):
        raise TextError(
            f"No text is in a language that has a model ({', '.join(models)}).",
            hint='Say which language a model reads, as in model={"de": name}.',
        )
    yield from ((name, np.flatnonzero(is_own)) for name, is_own in chosen.items() if is_own.any())


@contextlib.contextmanager
def _without_chatter(logging: Any) -> Iterator[None]:
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


@functools.lru_cache(maxsize=2)
def load(name: str, task: str) -> tuple[Any, Any]:
    """The tokenizer and the model for "SequenceClassification" or "TokenClassification"."""
    import_extra("torch", extra="transformers", purpose="A pretrained model")
    library = import_extra("transformers", extra="transformers", purpose="A pretrained model")
    current_job().report(f"Loading {name}")
    try:
        with _without_chatter(library.logging):
            tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, report = getattr(library, f"AutoModelFor{task}").from_pretrained(
                name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
    except Exception as error:  # the hub, the files and each architecture fail in their own ways
        reason = str(error).strip().partition("\n")[0]
        hint = "Name a model on huggingface.co, or a folder, with safetensors weights."
        raise TextError(f"The model `{name}` cannot be loaded: {reason}", hint=hint) from None
    # transformers fills in a missing classifier with random weights.
    trained_for = model.config.architectures or [task]
    if report["missing_keys"] or not any(it.endswith(task) for it in trained_for):
        raise TextError(f"The model `{name}` was not trained for {task}.")
    return tokenizer, model.eval()


def windows(
    name: str, task: str, texts: list[str], longest: int = LONGEST_WINDOW, overlap: float = 0
) -> Iterator[Window]:
    """Run the model over all of each text, in as many windows as that takes."""
    tokenizer, model = load(name, task)
    torch = import_extra("torch", extra="transformers", purpose="A pretrained model")
    positions = getattr(model.config, "max_position_embeddings", LONGEST_WINDOW)
    size = min(tokenizer.model_max_length, positions, longest)
    cutting = {"max_length": size, "stride": int(size * overlap), "return_overflowing_tokens": True}
    for start in range(0, len(texts), TEXTS_A_ROUND):
        encoded = tokenizer(texts[start : start + TEXTS_A_ROUND], truncation=True, **cutting)
        ids, owners = encoded["input_ids"], encoded["overflow_to_sample_mapping"]
        # Windows of one length need no padding, which would cost time and could shift a score.
        lengths = np.array([len(it) for it in ids])
        results: dict[int, np.ndarray] = {}
        for length in np.unique(lengths[lengths > 0]):
            same = np.flatnonzero(lengths == length)
            for batch in np.array_split(same, -(-len(same) * length // TOKENS_A_BATCH)):
                done = len(results) / len(ids) * min(TEXTS_A_ROUND, len(texts) - start)
                current_job().report(f"Running {name}", (start + done) / len(texts))
                with torch.inference_mode():
                    logits = model(input_ids=torch.tensor([ids[at] for at in batch])).logits
                results |= dict(zip(batch.tolist(), logits.float().numpy(), strict=True))
        for at in sorted(results):
            yield Window(start + owners[at], results[at], encoded.encodings[at])


def polarities(name: str, labels: list[str]) -> np.ndarray:
    """Each label's place from -1 to 1.

    >>> polarities("m", ["1 star", "2 stars", "3 stars"]).tolist()
    [-1.0, 0.0, 1.0]
    """
    labels = [label.lower().replace("_", " ") for label in labels]
    stars = [re.fullmatch(r"(\d+) stars?", label) for label in labels]
    if len(labels) > 1 and all(stars):
        counts = np.array([int(match[1]) for match in stars if match])
        return np.interp(counts, [counts.min(), counts.max()], [-1, 1])
    if len(labels) < 2 or not set(labels) <= set(_POLARITIES):
        raise TextError(
            f"The labels of `{name}` are not sentiments: {', '.join(labels[:8])}.",
            hint="Use a model whose labels are negative and positive, or numbers of stars.",
        )
    has_degrees = "very positive" in labels
    halves = [2 if has_degrees and not label.startswith("very") else 1 for label in labels]
    return np.array([_POLARITIES[label] for label in labels]) / halves


def sentiment(corpus: Corpus, models: Models) -> pa.Array:
    """The expected polarity. A long text gets the mean of its windows, by their lengths."""
    sums, weights, task = np.zeros(len(corpus)), np.zeros(len(corpus)), "SequenceClassification"
    for name, chosen in texts_by_model(corpus, models):
        labels = load(name, task)[1].config.id2label
        values = polarities(name, [labels[at] for at in range(len(labels))])
        for text, logits, encoding in windows(name, task, corpus.texts.take(chosen).to_pylist()):
            chances = np.exp((logits - logits.max()) / (SOFTENING if len(values) == 2 else 1))
            sums[chosen[text]] += len(encoding) * (chances @ values) / chances.sum()
            weights[chosen[text]] += len(encoding)
    return pa.array((sums / np.maximum(weights, 1)).round(4), mask=weights == 0)
