"""Why a file cannot be opened, and how to make one that can."""

from pathlib import Path

from core.errors import InputError

_BIO_FORMATS = "Convert it to OME-TIFF with Bio-Formats: open it in Fiji, or run bfconvert."
_SLIDE = "Open it in QuPath, and export it as OME-TIFF."
_FILM = "Save its frames as numbered PNG files, as with ffmpeg, and open their folder as a film."
_PICTURE = "Save it as PNG or TIFF in a picture viewer."
_FORMATS = {
    (".oib", ".oif", ".oir"): ("an Olympus FluoView file", _BIO_FORMATS),
    (".ims",): ("an Imaris file", _BIO_FORMATS),
    (".dv", ".r3d"): ("a DeltaVision file", _BIO_FORMATS),
    (".zvi",): ("a Zeiss AxioVision file", _BIO_FORMATS),
    (".sld", ".sldy"): ("a SlideBook file", _BIO_FORMATS),
    (".lei", ".lof", ".xlef", ".xlif"): ("a Leica file other than LIF", _BIO_FORMATS),
    (".mrc", ".dm3", ".dm4"): ("an electron microscope's file", _BIO_FORMATS),
    (".ics", ".ids"): ("an Image Cytometry Standard file", _BIO_FORMATS),
    (".vsi", ".ets"): ("an Olympus cellSens slide", _SLIDE),
    (".mrxs",): ("a 3DHISTECH MIRAX slide", _SLIDE),
    (".scn",): ("a Leica SCN slide", _SLIDE),
    (".vms", ".vmu"): ("a Hamamatsu VMS slide", _SLIDE),
    (".isyntax",): ("a Philips iSyntax slide", "Convert it to OME-Zarr with isyntax2raw."),
    (".h5", ".hdf5"): ("an HDF5 file", "Save its array as a TIFF."),
    (".avi", ".mp4", ".mov", ".mkv"): ("a video", _FILM),
    (".gif", ".webp", ".heic", ".jp2"): ("a kind of picture", _PICTURE),
}


def check_ending(path: Path) -> None:
    """Some of these begin as a TIFF or a JPEG does, but hold only a preview there."""
    for endings, (name, advice) in _FORMATS.items():
        if path.suffix.lower() in endings and path.is_file():
            raise InputError(f"it is {name}, which ContourLab does not read. {advice}")


def why_unknown(path: Path) -> str:
    if not path.stat().st_size:
        return "it is empty."
    if path.suffix.lower() == ".nd2":
        return f"it is damaged, or an ND2 of the old JPEG 2000 kind. {_BIO_FORMATS}"
    if path.suffix.lower() in (".zip", ".gz", ".tgz", ".tar", ".7z", ".bz2"):
        return "it is an archive. Unpack it first."
    return (
        "it is not a PNG, JPEG, BMP, PGM, TIFF, SVS, CZI, ND2, LIF, DICOM, NIfTI, NRRD or "
        "MetaImage file."
    )
