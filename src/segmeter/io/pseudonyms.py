"""Keys that tell patients and studies apart without naming them.

The salt lives in the user's own configuration and never in an output, so a key cannot be matched
against a list of hospital numbers by someone who has only the outputs.
"""

import functools
import hmac
import os
import secrets

from segmeter.scan import Source


def pseudonyms(source: Source | None) -> dict[str, str | None]:
    """Keys can be compared only between results whose `salt_key` is the same."""
    patient, study = (source.patient, source.study) if source else (None, None)
    return {
        "patient_key": patient and _key(f"patient {patient}"),
        "study_key": study and _key(f"study {study}"),
        "salt_key": _key("salt") if patient or study else None,
    }


def salt() -> str:
    return os.environ.get("SEGMETER_SALT") or _stored_salt()


def _key(identifier: str) -> str:
    return hmac.new(salt().encode(), identifier.encode(errors="replace"), "sha256").hexdigest()[:16]


@functools.cache
def _stored_salt() -> str:
    import platformdirs

    path, fresh = platformdirs.user_config_path("segmeter") / "salt", secrets.token_hex(32)
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(fresh)
        return path.read_text().strip() or fresh
    except OSError:  # a read-only home: keys then hold for this run only
        return fresh
