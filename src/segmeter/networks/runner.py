"""The one ONNX runner."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.parallel import each

FORMAT_VERSION = 1
METADATA_KEY = "segmeter"
BLANK_CHECKSUM = "0" * 64
_MAX_BYTES = 200_000_000
BOTH_WAYS = (False, True)
WEIGHTS = Path(__file__).parent / "weights"


class Prediction(NamedTuple):
    """Logits: maps of (batch, maps, rows / 2, cols / 2), and one array a verdict."""

    maps: NDArray[np.float32]
    verdicts: dict[str, NDArray[np.float32]]

    def belief(self, verdict: str) -> float:
        """A verdict's mean probability over the batch."""
        return float(probability(self.verdicts[verdict]).mean())


class Network:
    """A loaded model. Each call runs on one thread: frames in parallel scale better than layers."""

    def __init__(self, path: Path, job: str) -> None:
        # Unless told so before it loads, ONNX Runtime reports its use to Microsoft.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        if path.stat().st_size > _MAX_BYTES:
            raise InputError(
                f"{path.name} is over the limit of {_MAX_BYTES // 10**6} MB for a model."
            )
        contents = path.read_bytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                contents, options, ["CPUExecutionProvider"]
            )
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version, made_for = int(metadata["format_version"]), metadata["job"]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path.name} is damaged, or is not a segmeter model.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{path.name} was made by a newer segmeter. Upgrade to use it.")
        if made_for != job:
            hint = " A detector goes with the method mean-shift." * ("detector" in (job, made_for))
            raise InputError(f"{path.name} is a model for {made_for}, not for {job}.{hint}")
        if (
            "checksum" in metadata
            and checksum(contents, metadata["checksum"]) != metadata["checksum"]
        ):
            raise InputError(f"{path.name} is damaged: its contents do not match its checksum.")
        self._verdicts: list[str] = metadata.get("verdicts", [])
        self.identity = {"name": path.name, "sha256": hashlib.sha256(contents).hexdigest()}

    def outputs(self, picture: NDArray[np.float32]) -> list[Any]:
        """The model's raw outputs for one (channels, rows, cols) picture."""
        return list(self._session.run(None, {"pictures": picture[None]}))

    def __call__(self, pictures: NDArray[np.float32]) -> Prediction:
        """Run on (batch, channels, rows, cols), one picture at a time, which stays in cache."""
        return self._stacked(each(self.outputs, list(pictures)))

    def mirrored(self, picture: NDArray[np.float32], mirrors: Sequence[bool]) -> Prediction:
        """A look at (channels, rows, cols) for each of `mirrors`, with the maps turned back."""

        def look(mirror: bool) -> list[Any]:
            way = np.s_[..., :: -1 if mirror else 1]
            maps, verdicts = self.outputs(np.ascontiguousarray(picture[way]))
            return [maps[way], verdicts]

        return self._stacked(each(look, mirrors))

    def _stacked(self, outputs: list[list[Any]]) -> Prediction:
        maps, verdicts = map(np.concatenate, zip(*outputs, strict=True))
        return Prediction(maps, dict(zip(self._verdicts, verdicts.T, strict=True)))


def checksum(contents: bytes, stored: str) -> str:
    """Of a model file with its `stored` checksum blanked; damaged weights would otherwise run."""
    return hashlib.sha256(contents.replace(stored.encode(), BLANK_CHECKSUM.encode())).hexdigest()


def load_network(job: str, model: str | os.PathLike[str] | None = None) -> Network:
    """The job's shipped network, or the one in the file `model`; loaded once."""
    path = WEIGHTS / f"{job}.onnx" if model is None else Path(model)
    if not path.is_file():
        raise InputError(f"There is no model file at {path}.")
    return _cached(path.resolve(), job, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _cached(path: Path, job: str, _modified: int) -> Network:
    return Network(path, job)


def probability(logits: Any) -> NDArray[Any]:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits) / 2))


def decisiveness(logits: NDArray[Any]) -> float:
    """The Dice that a map expects of its own mask: near 1 where its edge is sharp."""
    chances, inside = probability(logits), logits > 0
    return float(2 * chances[inside].sum() / max(chances.sum() + np.count_nonzero(inside), 1))


def logit(probabilities: Any) -> NDArray[Any]:
    held = np.clip(probabilities, 1e-4, 1 - 1e-4)
    return np.log(held / (1 - held))
