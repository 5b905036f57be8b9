"""Load a dataset: letta-evals' CSV and JSONL, the same rows in JSON or YAML, or gold cases."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from misstep.loading.cases import load_cases
from misstep.loading.documents import TextError, decode, read_json, read_yaml
from misstep.loading.files import naming, read_bytes, read_text
from misstep.loading.references import split_reference
from misstep.model import jsontext
from misstep.model.case import DatasetRow, read_case
from misstep.model.errors import MisstepError
from misstep.model.mistakes import describe_mistakes, mistakes_in
from misstep.model.origin import ORIGIN_KEY
from misstep.model.spec import suggestion
from misstep.suites import web
from misstep.suites.sample import Sample, sample_of
from misstep.suites.spec.suite import Suite
from misstep.suites.table import column_name, table_rows

_TABLES = (".csv", ".tsv", ".txt")
_SUFFIXES = (*_TABLES, ".jsonl", ".ndjson", ".json", ".yaml", ".yml")
_LETTA_OBJECTS = ("agent_args", "rubric_vars", "extra_vars")
_OBJECTS = (*_LETTA_OBJECTS, "context", "tool_results", ORIGIN_KEY)
_LISTS = ("input", "prompt", "ground_truth", "anchors", "names", "expected_calls", "must_reflect")
_OUTCOME_KEYS = ("expected_calls", "must_reflect")
_ID_KEYS = ("sample_id", "id", "case_id")
_HUB = "huggingface.co"

Rows = Iterator[tuple[int, Any]]


def load_dataset(suite: Suite, reference: str) -> list[Sample]:
    if reference.startswith(("http://", "https://")):
        return _samples(reference, _download(reference), Path(urlsplit(reference).path).suffix, suite.folder)
    if reference.endswith(".py") or split_reference(reference)[1]:
        return [sample_of(case) for case in load_cases(suite.reference(reference))]
    path = suite.file(reference, "dataset")
    return _samples(str(path), read_bytes(path), path.suffix, path.parent)


def _download(url: str) -> bytes:
    on_hub = urlsplit(url).hostname == _HUB
    token = os.environ.get("HF_TOKEN") if on_hub else None
    try:
        return web.get(url.replace("/blob/", "/resolve/", 1) if on_hub else url, token)
    except web.WebError as error:
        raise MisstepError(f"cannot fetch the dataset: {error}") from None


def _samples(source: str, data: bytes, suffix: str, folder: Path) -> list[Sample]:
    if suffix.lower() not in _SUFFIXES:
        raise MisstepError(f"{source}: a dataset is a .csv, .jsonl, .json or .yaml file. Save a sheet as CSV UTF-8.")
    samples: list[Sample] = []
    lines: dict[str, int] = {}
    with naming(source):
        for index, (line, row) in enumerate(_rows(data, suffix.lower()) if data.strip() else ()):
            try:
                sample = _sample(row, index, line, folder)
            except ValidationError as error:
                place = f"{source}:{line}"
                raise MisstepError(describe_mistakes(mistakes_in(error), lambda _, at=place: at)) from None  # type: ignore[misc]
            if sample.id in lines:
                raise TextError(line, f"the id {sample.id!r} is taken, by line {lines[sample.id]}")
            lines[sample.id] = line
            samples.append(sample)
    return samples


def _rows(data: bytes, suffix: str) -> Rows:
    if suffix in _TABLES:
        return ((line, _typed(cells, line)) for line, cells in table_rows(data, ("input", "prompt")))
    text = decode(data)
    if suffix in (".jsonl", ".ndjson") and not text.lstrip().startswith("["):
        return _json_lines(text)
    document = (read_yaml if suffix in (".yaml", ".yml") else read_json)(text)
    if not isinstance(document.value, list):
        raise TextError(1, "expected a list of rows")
    return ((document.line((index,)), row) for index, row in enumerate(document.value))


def _json_lines(text: str) -> Rows:
    for line, written in enumerate(text.split("\n"), 1):
        if written := written.strip("\ufeff \t"):
            try:
                yield line, jsontext.loads(written)
            except ValueError as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                raise TextError(line, f"not valid JSON: {cause}. Each line must be one whole object.") from None


def _typed(cells: dict[str, str], line: int) -> dict[str, Any]:
    row: dict[str, Any] = dict(cells)
    for name, cell in cells.items():
        is_list = name in _LISTS and cell.startswith("[") and cell.endswith("]")
        if is_list or name in _OBJECTS:
            try:
                row[name] = jsontext.loads(cell)
            except ValueError:
                # A pattern such as [0-9] is no list. One that opens with a quote was meant as one.
                if not is_list or cell[1:].lstrip().startswith(('"', "'", "“", "{")):
                    wanted = 'a JSON list, such as ["one", "two"]' if is_list else 'a JSON object, such as {"a": 1}'
                    raise TextError(line, f"{name} must be {wanted}, with straight double quotes") from None
    if isinstance(row.get("ground_truth"), list) and not isinstance(row.get("input", row.get("prompt")), list):
        items = row["ground_truth"]
        row["ground_truth"] = items if any(isinstance(item, str) for item in items) else cells["ground_truth"]
    return row


def _sample(given: Any, index: int, line: int, folder: Path) -> Sample:
    if not isinstance(given, dict):
        raise TextError(line, "a row must have keys with values, such as `input` and `ground_truth`")
    row = {column_name(key): value for key, value in given.items() if value is not None}
    metadata = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
    fields = {key: metadata[key] for key in _LETTA_OBJECTS if metadata.get(key)}
    fields |= {key: row[key] for key in Sample.model_fields if key in row and key != "case"}
    fields["id"] = next((row[key] for key in _ID_KEYS if row.get(key, "") != ""), index)
    fields["input"] = row.get("input", row.get("prompt", []))
    if "rubric_path" in row:
        if "rubric" in row:
            raise TextError(line, "give rubric or rubric_path, not both")
        try:
            fields["rubric"] = read_text(folder / str(row["rubric_path"]))
        except MisstepError as error:
            raise TextError(line, f"rubric_path: {error}") from None
    sample = Sample.model_validate(fields)
    gold_keys = DatasetRow.model_fields.keys() - {"anchors"} if "expected_trajectory" in row else _OUTCOME_KEYS
    if gold := {key: row[key] for key in gold_keys if key in row}:
        sample = sample.with_case(read_case(gold | {"id": sample.id}))
    if not all(turn.strip() for turn in sample.turns) or not (sample.turns or sample.case):
        raise TextError(line, f"this row's `input` is missing or empty.{suggestion('input', row.keys() - {'input'})}")
    if "ground_truth" not in row and (near := suggestion("ground_truth", (key for key in row if "truth" in key))):
        raise TextError(line, f"no `ground_truth` here, but {near.split()[-1].rstrip('?')}. Rename it.")
    return sample
