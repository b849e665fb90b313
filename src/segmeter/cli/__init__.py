"""The command line: parse, call, show."""

import atexit
import gc
import os
import sys


def main() -> None:
    # Decoders would print their own complaints beside our one clear line.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Each library's BLAS would start threads that spin, for matrices too small to share out.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # collecting every module on the way out takes a tenth of a second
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
