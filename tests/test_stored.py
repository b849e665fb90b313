"""What released versions wrote must open in this one. The samples are of a phantom."""

import shutil
from pathlib import Path

import segmeter
from segmeter import Case
from segmeter.batch import summary
from segmeter.cases.exports import export_record
from tests.phantoms import ellipse

STORED = Path(__file__).parent / "stored"


def test_a_results_folder_of_format_1_opens_whole(tmp_path):
    results = shutil.copytree(STORED / "1", tmp_path / "results")
    automatic, case = segmeter.load(results / "phantom"), Case(results / "phantom")
    assert (
        automatic.measurements["area_px"]
        == automatic.labels.sum()
        == automatic.tables["lesions"][0]["area_px"]
    )
    assert (case.state, case.correction.reader, case.correction.revision) == (
        "accepted",
        "first",
        2,
    )
    assert case.labels()[0, 90, 220] and case.labels()[0][ellipse(radii=(20, 30))].all()
    assert export_record(case)["stamp"] == case.stamp
    (row,) = summary.update(results)
    assert (row["area_px"], row["arm"]) == (case.labels().sum(), "A")
