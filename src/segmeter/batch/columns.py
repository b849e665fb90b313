"""What each column of summary.csv means."""

_ABOUT_THE_CASE = {
    "id": "The case's name: the manifest's id, or else its folder's name.",
    "job": "lv, lesion, breast or spine.",
    "status": "done, failed, skipped, or not run when a run was interrupted.",
    "reason": "Why a case failed or was skipped, or why a format was not written.",
    "needs_review": "True when the values are in doubt and nobody has accepted them.",
    "review_state": "automatic, corrected, accepted, rejected (values withheld), stale correction, or study for a biplane row.",
    "headline": "The result in a line.",
    "review_reasons": "Why the values are in doubt.",
    "warnings": "Other remarks, such as why a value is missing.",
    "reader": "Whose correction or sign-off the row shows.",
    "method": "The method that traced the case.",
    "model": "The network's file, and the start of its SHA-256.",
    "segmeter_version": "The version that traced the case.",
    "patient_key": "A salted pseudonym of the DICOM patient ID.",
    "study_key": "A salted pseudonym of the DICOM study UID.",
    "stands_for_study": "True for the clip chosen as its study's four- or two-chamber view.",
    "clips": "The four- and two-chamber cases that a biplane row joins.",
    "folder": "The case's folder, beside this table.",
    "input": "The source's path; absent with a manifest.",
}
_SIZES = {
    "perimeter": "Length of the sub-pixel contour",
    "long_axis": "Longest diameter",
    "short_axis": "Widest diameter at right angles to the longest",
    "width": "Extent across the picture",
    "depth": "Extent down the picture",
}
_VOLUMES = {
    "edv": "End-diastolic volume by the method of discs",
    "esv": "End-systolic volume by the method of discs",
    "stroke_volume": "EDV less ESV",
    "atrial_volume": "Left atrial volume at end systole, by discs",
}
_PHASES = {"ed": "end diastole", "es": "end systole"}

COLUMNS = {
    **_ABOUT_THE_CASE,
    "view": "4ch, 2ch, short-axis or oesophageal.",
    "planes": "1, or 2 for biplane volumes.",
    "beats": "The number of beats measured; other ventricle values are means over them.",
    "heart_rate_bpm": "From the ECG's R waves, or else the time between beats.",
    "ef_percent": "Ejection fraction, 100 (EDV - ESV) / EDV.",
    "ef_sd_percent": "Standard deviation of the EF over beats, in points.",
    **{f"{key}_ml": f"{text}." for key, text in _VOLUMES.items()},
    **{
        f"{key}_sd_ml": f"{text}: standard deviation over beats."
        for key, text in _VOLUMES.items()
        if key != "atrial_volume"
    },
    **{f"{key}_ml_per_m2": f"{text}, over body surface area." for key, text in _VOLUMES.items()},
    **{f"{key}_length_mm": f"Mitral ring to apex at {text}." for key, text in _PHASES.items()},
    **{
        f"{key}_area_{unit}": f"Cavity area at {text}."
        for key, text in _PHASES.items()
        for unit in ("px", "mm2")
    },
    "longitudinal_strain_percent": "Change in length of the endocardial line from ED to ES, hinge to hinge.",
    "area_change_percent": "Fractional area change of the cavity from ED to ES.",
    **dict.fromkeys(
        ("area_px", "area_mm2"),
        "Area of the largest cavity, or of the largest lesion's largest section.",
    ),
    "length_mm": "Long axis of the largest cavity.",
    "volume_ml": "Single-plane volume of the largest cavity; for a lesion, pi / 6 times its three diameters.",
    "lesions": "The number of lesions traced.",
    "lesion": "The largest lesion's label; the values beside it are its own.",
    "frame": "The frame of its largest section, from 0.",
    **{f"{key}_mm": f"{text}." for key, text in _SIZES.items()},
    **{f"{key}_px": f"{text}, in pixel widths." for key, text in _SIZES.items()},
    "depth_over_width": "Above 1 for a lesion that is taller than wide.",
    "orientation_degrees": "The longest diameter's angle from horizontal, anticlockwise.",
    "circularity": "4 pi area over perimeter squared; 1 for a circle.",
    "solidity": "Area over the convex hull's area.",
    "mean_grey": "Mean grey level inside the lesion.",
    "ring_grey": "Mean grey level of a ring around it, a tenth of its size wide.",
    "echogenicity_ratio": "mean_grey over ring_grey.",
    "third_axis_mm": "The lesion's width in the second plane.",
    "bodies": "The number of vertebral bodies traced.",
    "bodies_measured": "Those not cut by the picture's edge.",
    "bodies_with_loss": "Those with a height loss of 20 % or more.",
    "lowest_level": "The lowest body's level, where known.",
    "greatest_loss_percent": "The greatest wedge, biconcave or crush height loss of any body.",
    "greatest_loss_body": "That body's label, counted from the bottom.",
    "greatest_loss_level": "That body's level, where known.",
    "lordosis_degrees": "The angle between the two end plates named beside it; above 0 for lordosis.",
    "lordosis_upper_plate": "The upper end plate of that angle.",
    "lordosis_lower_plate": "The lower end plate of that angle.",
}
