"""The views of the heart, and when the one that is named is in doubt."""

from segmeter.jobs.tracing import Remarks

VIEWS = ("4ch", "2ch", "short-axis", "oesophageal")
NOT_APICAL = "The picture does not look like an apical four- or two-chamber view."
TAKEN_AS_SHORT_AXIS = "This is not an apical view. It is measured as a short-axis view, which it resembles most; give the view to confirm that."
_SURE_OF_VIEW = 0.75


def name_view(
    given: str | None, belief: dict[str, float], remarks: Remarks, *, probe_behind_atrium: bool
) -> str:
    """The view that was given, or else the one that the network's verdicts favour."""
    recognised = "2ch" if belief["two_chamber"] > 0.5 else "4ch"
    if probe_behind_atrium:
        recognised = "oesophageal"
    if belief["short_axis"] > belief["long_axis"]:
        recognised = "short-axis"
    view = given or recognised
    if view == "short-axis" and given is None:
        remarks.doubt(TAKEN_AS_SHORT_AXIS)
    elif view == "short-axis" and belief["short_axis"] < 0.5:
        remarks.doubt("The picture does not look like a short-axis view.")
    elif view != "short-axis" and belief["long_axis"] < _SURE_OF_VIEW:
        remarks.doubt(NOT_APICAL)
    elif view == "oesophageal" and given is None:
        remarks.doubt(
            "This is not an apical view: the probe lies behind the atrium. Give the view as oesophageal to confirm that."
        )
    elif given in ("4ch", "2ch") and recognised != given and abs(belief["two_chamber"] - 0.5) > 0.4:
        remarks.doubt(f"The view was given as {given}, but looks like {recognised}.")
    return view
