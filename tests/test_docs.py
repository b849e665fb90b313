import re
import shlex
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest

import segmeter
from tests import phantoms
from tests.phantoms import ellipse, png, speckled

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def examples(tmp_path):
    """The files that the docs name."""
    for name in ("echo.dcm", "echo_2ch.dcm"):
        shutil.copy(phantoms.DEMO, tmp_path / name)
    png(tmp_path / "nodule.png", speckled(ellipse()))
    png(tmp_path / "nodule_mask.png", ellipse())
    phantoms.dicom(tmp_path / "sweep.dcm", np.stack([speckled(ellipse())] * 5))
    for name, radius in (("a", 20), ("b", 28)):
        png(tmp_path / "scans" / f"{name}.png", speckled(ellipse(radii=(radius, 38))))
        png(tmp_path / "masks" / f"{name}.png", ellipse(radii=(radius, 38)))
    affine = np.array([[0, 0, -4, 3], [-0.8, 0, 0, 50], [0, -0.5, 0, 90], [0, 0, 0, 1.0]])
    nibabel.Nifti1Image(255 - speckled(phantoms.column() > 0)[None].T, affine).to_filename(
        tmp_path / "spine.nii.gz"
    )
    tables = {
        "prompts": "id,click_x,click_y\na,150,90\nb,150,90",
        "manifest": "id,path,click_x,click_y\n1,scans/a.png,150,90\n2,scans/b.png,150,90",
        "index": "image,mask\nscans/a.png,masks/a.png",
        "reader": "id,long_axis_px\n1,76\n2,77",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_code_blocks_run(page, examples, cli):
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            code, _, error = cli(*arguments)
            assert (program, code, error) == ("segmeter", 0, ""), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)(?:#([^)]+))?\)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_public_name_is_in_the_manual():
    manual = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [
        name
        for name in dir(segmeter) + dir(segmeter.algorithms)
        if name not in manual and name != "Batch"
    ] == []
