"""A model as a ZIP file of JSON, NumPy arrays and Arrow tables. docs/models.md has the layout."""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError
from workbench.engine.models.checks import ensure, ensure_array, ensure_finite
from workbench.engine.models.ensemble import Ensemble, Member
from workbench.engine.models.inputs import KINDS, Input, instants_among, with_calendar
from workbench.engine.models.parts import Parts, Report
from workbench.engine.models.scorers import Neighbours, Trees, Weights
from workbench.engine.models.terms import Encoder
from workbench.engine.tables.files.writing.targets import replacing
from workbench.engine.tables.storage import to_buffer

FORMAT, VERSION = "workbench-model", 1
MANIFEST = "model.json"
SCORERS: dict[str, Any] = {"trees": Trees, "weights": Weights, "neighbours": Neighbours}
FACTS = ("metric", "scores", "validation", "rows", "ignored")
# What the readers of ZIP, JSON, NumPy and Arrow raise for content that is not theirs.
_DAMAGE = (
    zipfile.BadZipFile,
    pa.ArrowException,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    EOFError,
    MemoryError,
    OverflowError,
    RuntimeError,
)


def save(parts: Parts, path: str | os.PathLike[str]) -> None:
    report = parts.report
    arrays = {"favour": parts.favour, "background": parts.background}
    tables = {"leaderboard": report.leaderboard, "fit": report.fit}
    tables["importances"] = report.importances()
    if parts.labels is not None:
        tables["classes"] = pa.table({"class": parts.labels})
    members = []
    for at, (member, share) in enumerate(zip(*parts.ensemble, strict=True)):
        kind = next(name for name, type in SCORERS.items() if isinstance(member.scorer, type))
        members.append(
            {"kind": kind, "share": share, "scale": member.scale, "softmax": member.softmax}
        )
        own = {"base": member.base, **member.encoder._asdict(), **member.scorer._asdict()}
        arrays |= {f"{at}/{name}": array for name, array in own.items()}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "target": parts.target,
        "algorithm": parts.algorithm,
        "has_classes": parts.labels is not None,
        "inputs": [dataclasses.asdict(it) for it in parts.inputs],
        "members": members,
        **{fact: getattr(report, fact) for fact in FACTS},
    }
    with replacing(_as_path(path)) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.save(entry, array, allow_pickle=False)
        for name, table in tables.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.arrows"), to_buffer(table).to_pybytes())


def load(path: str | os.PathLike[str]) -> Parts:
    file = _as_path(path)
    try:
        with zipfile.ZipFile(file) as archive:
            # Nothing is compressed, so reading takes no more memory than the file's size.
            kinds = [entry.compress_type for entry in archive.infolist()]
            ensure([kind == zipfile.ZIP_STORED for kind in kinds], "compressed entries")
            manifest = json.loads(archive.read(MANIFEST))
            ensure(manifest["format"] == FORMAT, "its contents")
            if manifest["version"] != VERSION:
                message = f"`{file}` has version {manifest['version']!r:.20} of the model format."
                raise ModelError(message, hint="Open it with a later release of Workbench.")
            return _read_parts(archive, manifest)
    except OSError as error:
        raise ModelError(f"`{file}` cannot be read: {error.strerror or error}.") from None
    except _DAMAGE as error:
        raise ModelError(f"`{file}` is not a saved model, or is damaged: {error}.") from None


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"A model is kept at a path, not at {path!r:.40}.")
    return Path(path).expanduser()


def _read_parts(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Parts:
    inputs = tuple(map(_read_input, manifest["inputs"]))
    labels = None
    if manifest["has_classes"]:
        labels = _read_table(archive, "classes")["class"].combine_chunks()
    outputs = 1 if labels is None else len(labels)
    favour, background = _read_array(archive, "favour"), _read_array(archive, "background")
    ensure_finite(favour, np.float64, (outputs,), "the classes' weights")
    ensure_array(background, np.float64, (None, len(inputs)), "the background rows")
    ensure(background.size and outputs and manifest["members"], "empty parts")

    sources = with_calendar(instants_among(inputs), np.zeros((1, len(inputs)))).shape[1]
    members, shares = [], []
    for at, entry in enumerate(manifest["members"]):
        encoder = _read_arrays(archive, at, Encoder)
        scorer = _read_arrays(archive, at, SCORERS[entry["kind"]])
        base = _read_array(archive, f"{at}/base")
        encoder.check(sources)
        scorer.check(encoder.width, outputs)
        ensure_finite(base, np.float64, (outputs,), "the base scores")
        members.append(Member(encoder, scorer, base, float(entry["scale"]), bool(entry["softmax"])))
        shares.append(float(entry["share"]))
    ensure(np.isfinite([member.scale for member in members]), "the scales")
    ensure(min(shares) > 0 and abs(sum(shares) - 1) < 1e-9, "the members' shares")

    importances = _read_table(archive, "importances")
    report = Report(
        **{fact: manifest[fact] for fact in FACTS},
        leaderboard=_read_table(archive, "leaderboard"),
        fit=_read_table(archive, "fit"),
        importances=lambda: importances,
    )
    target, algorithm = str(manifest["target"]), str(manifest["algorithm"])
    ensemble = Ensemble(members, shares)
    return Parts(target, algorithm, inputs, labels, favour, ensemble, background, report)


def _read_input(entry: dict[str, Any]) -> Input:
    name, categories = str(entry["name"]), tuple(entry["categories"])
    found = Input(name, entry["kind"], categories, entry["zone"], entry.get("dayfirst"))
    ensure(found.dayfirst in (None, True, False), "the order of day and month")
    ensure(found.kind in KINDS and found.clock is not None, "the columns")
    ensure(all(isinstance(text, str) for text in found.categories), "the categories")
    return found


def _read_arrays(archive: zipfile.ZipFile, member: int, type: Any) -> Any:
    return type._make(_read_array(archive, f"{member}/{name}") for name in type._fields)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as entry:
        return np.lib.format.read_array(entry, allow_pickle=False)


def _read_table(archive: zipfile.ZipFile, name: str) -> pa.Table:
    table = pa.ipc.open_stream(archive.read(f"{name}.arrows")).read_all()
    table.validate(full=True)
    return table
