"""The JSON records that segmeter stores, each with the version of its format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.io.reading import naming


def parsed(contents: bytes, newest: int) -> dict[str, Any]:
    """`newest` is the latest format version that the caller knows."""
    record: dict[str, Any] = json.loads(contents)
    if record["format_version"] > newest:
        raise InputError("it was written by a newer segmeter. Upgrade to open it.")
    return record


def read_json(path: Path, newest: int) -> dict[str, Any]:
    with naming(path):
        return parsed(path.read_bytes(), newest)


def write_json(path: Path, record: Mapping[str, Any], indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(record, indent=indent), "utf-8")
