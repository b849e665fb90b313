"""The report's methods paragraph, with its citations."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

_CITATIONS = {
    "mean-shift": "Zhu, Fu, Tao and Zhu, J Biomed Eng 35(2), 2018, doi:10.7507/1001-5515.201702037",
    "level-set": "Yang, Yu and Shen, J Biomed Eng 32(4), 2015, doi:10.7507/1001-5515.20150142",
    "cosegmentation": "Shao, Zhang, Xian, Li and Tang, Acta Automatica Sinica 42(4), 2016, doi:10.16383/j.aas.2016.c150199",
    "fuzzy-c-means": "Ye, Tao, Chen, Lin, Wei, Zhang and Chen, A novel automatic segmentation algorithm for MR spine images",
    "chan-vese": "Chan and Vese, 2001",
    "rsf": "Li et al., 2008",
    "slgs": "Zhang et al., 2010",
    "lgf": "Wang et al., 2009",
}
_CAMUS = "CAMUS (Leclerc et al., IEEE TMI 38(9), 2019)"
_BREAST = "BUSI (Al-Dhabyani et al., 2020), BrEaST (Pawłowska et al., 2024) and BUS-UCLM (Vallez et al., 2025)"
_MEASURED = {
    "lv": (
        f"{_CAMUS} and the short-axis frames of Cuellar et al. (2025)",
        "Volumes are by the method of 20 discs, each phase with its own long axis, averaged over beats.",
    ),
    "lesion": (
        f"{_BREAST}, DDTI (Pedraza et al., 2015), MMOTU (Zhao et al., 2022), HC18 (van den Heuvel et al., 2018) and {_CAMUS}",
        "Sizes are of the largest section's sub-pixel contour.",
    ),
    "breast": (_BREAST, "Sizes are of the largest section's sub-pixel contour."),
    "spine": (
        "SPIDER (van der Graaf et al., 2024) and the sets of Zukić et al. (2014), Chu et al. (2015) and Burian et al. (2019)",
        "Heights are by six-point morphometry on each body's middle slice.",
    ),
}


def methods_of(done: list[dict[str, Any]]) -> Iterator[str]:
    counts = Counter(
        (r["job"], r["method"].removesuffix(", corrected"), r["model"], r["segmeter_version"])
        for r in done
        if "clips" not in r
    )
    for (job, method, model, version), count in counts.items():
        data, measured = _MEASURED[job]
        text = f"{count} case(s) were segmented with segmeter {version}, job {job}, method {method}"
        text += f", after {_CITATIONS[method]}" if method in _CITATIONS else ""
        text += (
            f", with the model {model}. The shipped networks for this job were trained on {data}."
            if model
            else "."
        )
        yield f"{text} {measured}"
    if reviewed := sum(row["review_state"] in ("corrected", "accepted") for row in done):
        yield f"A reader corrected or accepted {reviewed} of them."
