import json

import numpy as np
import pytest

import segmeter
from segmeter.evaluate.statistics import estimate, intraclass_correlation
from tests.phantoms import ellipse, png, speckled

MASK, EMPTY = ellipse().astype(np.uint8), np.zeros((200, 260), np.uint8)


def test_a_miss_scores_zero_and_a_normal_counts_toward_false_alarms(tmp_path, cli):
    pairs = [(MASK, 255 * MASK)] * 8 + [
        (MASK, np.dstack([255 * MASK] * 3)),
        (EMPTY, MASK),
        (MASK, EMPTY),
        (EMPTY, EMPTY),
    ]
    for index, (found, reference) in enumerate(pairs):
        (
            png(tmp_path / "found" / f"{index}.png", found),
            png(tmp_path / "reference" / f"{index}.png", reference),
        )
    scores = json.loads(cli("evaluate", "masks", "found", "reference", "--json", "-o", "out")[1])
    assert scores["misses"] == ["9"] and scores["counts"]["cases"] == 12
    assert (scores["means"]["dice"]["value"], scores["means"]["false_alarm_rate"]["value"]) == (
        0.9,
        0.5,
    )
    assert scores["means"]["dice"]["low"] < 0.9 and (tmp_path / "out" / "worst.png").exists()
    assert len((tmp_path / "out" / "cases.csv").read_text().splitlines()) == 13


def test_several_labels_need_a_choice(tmp_path, cli):
    for folder in ("found", "reference"):
        png(
            tmp_path / folder / "a.png",
            MASK + 2 * ellipse(centre=(20, 20), radii=(5, 5)).astype(np.uint8),
        )
    code, _, error = cli("evaluate", "masks", "found", "reference")
    assert code == 1 and "label" in error
    assert segmeter.evaluate_masks("found", "reference", label=2).means["dice"].value == 1


def test_a_job_is_scored_on_an_index(tmp_path, cli):
    png(tmp_path / "a.png", speckled(MASK > 0)), png(tmp_path / "a_mask.png", 255 * MASK)
    (tmp_path / "index.csv").write_text(
        "id,split,image,mask,row_mm,col_mm\na,val,a.png,a_mask.png,0.2,0.2\nb,train,gone.png,gone.png,,\n"
    )
    code, out, _ = cli(
        "evaluate", "lesion", "index.csv", "--split", "val", "--prompt", "click", "--json"
    )
    means = json.loads(out)["means"]
    assert (
        code == 0
        and means["dice"]["value"] > 0.9
        and means["roc_area"]["value"] > 0.99
        and means["hd95_mm"]["value"] < 1.5
    )
    assert segmeter.evaluate_job("lesion", "index.csv").counts["failed"] == 1


def test_icc_matches_the_example_of_shrout_and_fleiss():
    ratings = np.array(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    )
    assert intraclass_correlation(ratings) == pytest.approx(0.29, abs=0.005)


def test_intervals_resample_patients_not_cases():
    values = np.repeat(np.arange(6.0), 10)
    by_patient, by_case = (
        estimate(values, groups.astype(str)) for groups in (values, np.arange(60))
    )
    assert by_patient.high - by_patient.low > 2 * (by_case.high - by_case.low)


def test_agreement_with_a_readers_table(tmp_path, cli):
    (tmp_path / "summary.csv").write_text(
        "id,ef_percent,needs_review\na,50,False\nb,62,True\nc,44,False\nd,,False\n"
    )
    (tmp_path / "reader.csv").write_text("ID;EF percent\na;49,0\nb;59\nc;42\nd;50\n")
    found = json.loads(
        cli("evaluate", "agreement", "summary.csv", "reader.csv", "--json", "-o", "out")[1]
    )["ef_percent"]
    assert [
        found[name]["value"] for name in ("bias", "lower_limit", "upper_limit")
    ] == pytest.approx([2, 0.04, 3.96])
    assert (found["unpaired"], found["needs_review"]) == (["d"], 1) and (
        tmp_path / "out" / "bland_altman_ef_percent.png"
    ).exists()
