"""Where a case's scan is, and how to read it again."""

import dataclasses
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from segmeter.errors import InputError
from segmeter.io import reading
from segmeter.scan import Scan, Spacing

MAX_UNPACKED_BYTES = 50 * 10**9


@dataclass(frozen=True)
class Origin:
    """A file or a folder; or the `members` of a folder or a zip archive that make up one scan."""

    path: Path
    members: tuple[str, ...] = ()
    spacing: Spacing | None = None
    frame_rate: float | None = None

    @property
    def name(self) -> Path:
        """For a series, its first file; for the frames in an archive, the first frame."""
        return self.path / self.members[0] if self.members else self.path

    @contextmanager
    def located(self) -> Iterator[reading.Location]:
        if not self.members or self.path.is_dir():
            yield [self.path / member for member in self.members] or self.path
            return
        with unpacked(self.path, self.members) as folder:
            try:
                yield [folder / member for member in self.members]
            except InputError as error:
                raise InputError(str(error).replace(str(folder), str(self.path))) from error

    def read(self) -> Scan:
        with self.located() as location:
            scan = reading.read(location, self.spacing, frame_rate=self.frame_rate)
        scan.source = scan.source and dataclasses.replace(scan.source, path=self.name)
        return scan

    def sha256(self) -> str:
        with self.located() as location:
            return reading.digest(reading.open_scan(location).files)

    def as_json(self, *, with_path: bool) -> dict[str, Any]:
        where = {"path": str(self.path.absolute()), "members": self.members} if with_path else {}
        return where | {"spacing": self.spacing, "frame_rate": self.frame_rate}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Origin":
        spacing = stored.get("spacing")
        return cls(
            Path(stored["path"]),
            tuple(stored.get("members", ())),
            spacing and tuple(spacing),
            stored.get("frame_rate"),
        )


@contextmanager
def unpacked(archive: Path, members: Sequence[str] | None = None) -> Iterator[Path]:
    """A private folder that holds the archive's files for as long as the block runs."""
    with tempfile.TemporaryDirectory(prefix="segmeter-") as folder:
        with reading.naming(archive), zipfile.ZipFile(archive) as opened:
            wanted = [
                info
                for info in opened.infolist()
                if members is None or _tidy(info.filename) in members
            ]
            size = sum(info.file_size for info in wanted)
            if size > min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free // 2):
                raise InputError(
                    f"it unpacks to {size / 1e9:.0f} GB: over the limit of 50 GB, or half the free temporary space."
                )
            if any(info.flag_bits & 1 for info in wanted):
                raise InputError("it needs a password. Unpack it first.")
            for info in wanted:
                if not info.is_dir():
                    info.filename = _tidy(info.filename)
                    try:
                        opened.extract(info, folder)
                    except Exception:  # one damaged member costs its own case only
                        (Path(folder) / info.filename).write_bytes(b"")
        yield Path(folder)


def _tidy(member: str) -> str:
    return "/".join(
        part for part in PurePosixPath(member.replace("\\", "/")).parts if part not in ("/", "..")
    )
