"""The command line: parse, call, show."""

import os
import sys


def main() -> None:
    # Decoders would print their own complaints beside our one clear line.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    from segmeter.cli.app import app
    from segmeter.cli.output import complain
    from segmeter.errors import InputError

    try:
        app(prog_name="segmeter")
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(f"{error.strerror or error}: {error.filename}" if error.filename else str(error))
        sys.exit(2)
