import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import phantoms

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["SEGMETER_SALT"] = "tests"  # so that no test writes into the home folder


def need(present, what):
    """Skip without something that CI must have."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    need(folder.is_dir(), "the data in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo():
    import segmeter

    return segmeter.read(phantoms.DEMO)


@pytest.fixture(scope="session")
def demo_result(demo):
    import segmeter

    return segmeter.segment_lv(demo)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder; gives (code, stdout, stderr)."""
    from segmeter.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["segmeter", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run
