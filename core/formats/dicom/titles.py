"""A title for a series. Headers and folder names may name the patient, so only known words pass."""

import re

import numpy as np

from core.formats.dicom.frames import DicomFrame

_MODALITIES = {
    **{code: code for code in ("CT", "MR", "NM", "OCT")},
    "PT": "PET",
    "US": "Ultrasound",
    "MG": "Mammogram",
    "XA": "Angiogram",
    "RTDOSE": "Dose",
    **dict.fromkeys(("CR", "DX", "RF"), "X-ray"),
}
_WORDS = """
    head brain skull neck chest thorax lung heart cardiac breast abdomen liver kidney pancreas
    pelvis prostate spine shoulder hip knee ankle foot wrist wholebody
    T1 T2 PD FLAIR STIR DWI ADC DTI SWI TOF MPRAGE Dixon cine perfusion
    native arterial portal venous delayed pre post contrast bone scout localizer
"""
_BY_LOWER_CASE = {word.lower(): word for word in _WORDS.split()}
_PLANES = ("sagittal", "coronal", "axial")


def title_of(frame: DicomFrame) -> str:
    """Such as "MR brain T2 FLAIR, axial, series 4"."""
    text = " ".join(str(frame.get(key) or "") for key in ("BodyPartExamined", "SeriesDescription"))
    typed = (re.sub(r"(?<=t[12])w.*", "", word) for word in re.findall("[a-z0-9]+", text.lower()))
    words = dict.fromkeys(_BY_LOWER_CASE[word] for word in typed if word in _BY_LOWER_CASE)
    parts = [" ".join([_MODALITIES.get(str(frame.get("Modality")), "DICOM"), *words])]
    if frame.axes is not None:
        parts.append(_PLANES[np.abs(frame.axes[2]).argmax()])
    if 0 < (number := frame.number("SeriesNumber", 0)) < 10_000:
        parts.append(f"series {number:.0f}")
    return ", ".join(parts)
