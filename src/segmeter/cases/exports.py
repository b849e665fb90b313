"""A case's exports, kept in step with what stands in the case."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from segmeter.cases.case import Case
from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.export import writers_of
from segmeter.io.atomic import replacing
from segmeter.io.records import read_json
from segmeter.result import Result, Writer

FORMAT_VERSION = 1
FOLDER = "exports"
_RECORD = "exports.json"


def export_record(case: Case) -> dict[str, Any]:
    path = case.folder / FOLDER / _RECORD
    if not path.exists():
        return {"formats": [], "files": [], "refused": [], "stamp": None}
    return read_json(path, FORMAT_VERSION)


def export_case(
    case: Case, formats: Sequence[str], origin: Origin, result: Result | None = None
) -> list[Path]:
    """Write these formats, and rewrite earlier ones that a correction or a rerun has outdated.

    A format that the source cannot give is listed under "refused" in the record, with the reason.
    """
    folder, earlier = case.folder / FOLDER, export_record(case)
    wanted = sorted({*formats, *earlier["formats"]})
    current = earlier["stamp"] == case.stamp and all(
        (folder / name).exists() for name in earlier["files"]
    )
    if wanted and not (current and wanted == earlier["formats"]):
        result, refused = result or case.result(case.scan(origin)), []
        writers: dict[str, Writer] = {}
        folder.mkdir(exist_ok=True)
        with (
            origin.located() as source,
            replacing(folder / _RECORD) as record,
            ExitStack() as drafts,
        ):
            for name in wanted:
                try:
                    if case.state == "rejected":
                        raise InputError(f"The case is rejected, so it has no {name} export.")
                    writers |= writers_of(result, name, source)
                except InputError as error:
                    refused.append(str(error))
            for name, write in writers.items():
                write(drafts.enter_context(replacing(folder / name)))
            for name in set(earlier["files"]) - set(writers):
                (folder / Path(name).name).unlink(missing_ok=True)
            facts = {
                "format_version": FORMAT_VERSION,
                "formats": wanted,
                "files": list(writers),
                "refused": refused,
                "stamp": case.stamp,
            }
            record.write_text(
                json.dumps(
                    facts | {"review_state": case.state, "needs_review": result.needs_review}
                )
            )
    return [folder / name for name in export_record(case)["files"]]
