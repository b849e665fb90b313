import importlib.util
import json

import numpy as np
import pytest

import segmeter
from segmeter import Case, InputError
from segmeter.cases.review import Review
from segmeter.networks.runner import WEIGHTS, load_network
from segmeter.training.own_data import own_cases, split_by_patient, training_pictures
from tests import phantoms
from tests.conftest import need
from tests.phantoms import ellipse, png, speckled

NETWORKS = ["lv", "lesion", "breast", "spine", "detector"]
# torch and timm warn of their own deprecations on import.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def torch():
    need(importlib.util.find_spec("timm"), "the train extra")
    return importlib.import_module("torch")


def index(folder, labels, columns="mask", cells="mask.png"):
    png(folder / "mask.png", labels.astype(np.uint8))
    for number in range(3):
        png(folder / f"{number}.png", speckled(labels > 0, number))
    (folder / "index.csv").write_text(
        f"image,{columns}\n" + "".join(f"{number}.png,{cells}\n" for number in range(3))
    )
    return folder / "index.csv"


@pytest.mark.parametrize("name", NETWORKS)
def test_a_shipped_model_is_small_and_has_a_card(name):
    assert (WEIGHTS / f"{name}.onnx").stat().st_size < 8e6
    assert f"segmeter.training {name}" in (WEIGHTS / f"{name}.md").read_text()


@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_weights_load_back_for_training(torch, name):
    from segmeter.training.export import load_weights
    from segmeter.training.fine_tune import recipe_of

    recipe = recipe_of(name)
    network = recipe.build(False).eval()
    assert load_weights(network, WEIGHTS / f"{name}.onnx") == []
    cavity = phantoms.half_ellipsoid()
    picture = np.zeros(recipe.input_shape, np.float32)
    picture[0] = (
        speckled(cavity > 0)[::2, ::2][
            np.ix_(
                *(
                    np.linspace(0, end, n).astype(int)
                    for end, n in zip((149, 129), picture.shape[1:], strict=True)
                )
            )
        ]
        - 100.0
    ) / 50
    with torch.no_grad():
        ours = network(torch.from_numpy(picture[None]))
    for trained, shipped in zip(ours, load_network(name).outputs(picture), strict=True):
        assert np.allclose(trained.numpy(), shipped, atol=2e-2)


@pytest.mark.parametrize(
    ("job", "labels"),
    [
        ("lv", phantoms.half_ellipsoid()),
        ("lesion", ellipse()),
        ("breast", ellipse()),
        ("spine", phantoms.column()),
    ],
)
def test_every_job_fine_tunes_into_a_model_that_it_can_use(torch, tmp_path, cli, job, labels):
    code, out, _ = cli(
        "train", job, index(tmp_path, labels), "-o", "own.onnx", "--minutes", "0.01", "--json"
    )
    assert code == 0 and json.loads(out)["after"]["value"] is not None
    prompt = ["--click", "150,90"] if job == "lesion" else []
    used = json.loads(cli(job, "0.png", "--model", "own.onnx", "--json", *prompt)[1])["model"]
    assert used["name"] == "own.onnx" and used["sha256"] != load_network(job).identity["sha256"]


def test_boxes_alone_train_the_detector_and_an_interrupted_run_resumes(
    torch, tmp_path, monkeypatch
):
    boxes = index(
        tmp_path, phantoms.half_ellipsoid(), "box_x0,box_y0,box_x1,box_y1", "80,46,180,246"
    )
    monkeypatch.setattr("segmeter.training.loop._CHECKPOINT_SECONDS", 0)

    def interrupt(_done, _total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segmeter.train("lv", boxes, tmp_path / "own.onnx", minutes=0.03, progress=interrupt)
    done = segmeter.train("lv", boxes, tmp_path / "own.onnx", minutes=0.03)
    assert (done.network, done.score, done.resumed) == ("detector", "box IoU", True) and not list(
        tmp_path.glob("*.checkpoint")
    )
    assert (
        segmeter.segment_lv(
            segmeter.read(tmp_path / "0.png"), method="mean-shift", model=done.model
        ).model["name"]
        == "own.onnx"
    )


def test_held_layers_stay_as_they_were_while_the_rest_learn(torch, tmp_path):
    from segmeter.training.examples import Traced
    from segmeter.training.fine_tune import recipe_of
    from segmeter.training.loop import fit

    recipe = recipe_of("lesion")
    network = recipe.build(False)
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    sample = recipe.own_sampler([Traced(phantoms.speckled(ellipse()), ellipse().view(np.uint8), 1)])
    options = {"minutes": 1e-4, "learning_rate": 1e-3, "checkpoint": tmp_path / "a.checkpoint"}
    after = fit(network, recipe, sample, hold_early_layers=True, **options)[0].state_dict()
    moved = {".".join(n.split(".")[:2]) for n in before if not torch.equal(before[n], after[n])}
    assert {"stages.3", "maps.weight"} <= moved and not {"stem.weight", "stages.2"} & moved


def test_only_reviewed_results_are_learnt_from_and_as_corrected(tmp_path):
    index(tmp_path, ellipse())
    for number in range(2):
        segmeter.run_batch("lesion", tmp_path / f"{number}.png", tmp_path / "out", box=phantoms.BOX)
    with pytest.raises(InputError, match="corrected or accepted"):
        own_cases("lesion", tmp_path / "out")
    case = Case(tmp_path / "out" / "1", "ann")
    review = Review(case, case.scan())
    review.edit(0, 1, lambda editor: editor.brush([(150, 90), (230, 90)], 10))
    (own,) = own_cases("lesion", tmp_path / "out")
    assert training_pictures("lesion", own)[0].mask.sum() == review.labels.sum()


def test_no_patient_is_on_both_sides_of_the_split(tmp_path):
    rows = "".join(f"{n}.png,m.png,p{n % 7},\n" for n in range(30))
    (tmp_path / "index.csv").write_text("image,mask,group,split\n" + rows)
    train, val = split_by_patient(own_cases("lv", tmp_path))
    assert (
        len(train) + len(val) == 30
        and val
        and not {case.group for case in train} & {case.group for case in val}
    )
    (tmp_path / "index.csv").write_text("image,mask,group,split\na,m,p,train\nb,m,p,val\n")
    with pytest.raises(InputError, match="both train and val"):
        split_by_patient(own_cases("lv", tmp_path))
