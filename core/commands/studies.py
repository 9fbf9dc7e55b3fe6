"""The command that lists a study, and exports its labels."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import core
from core.errors import counted


def declare_study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="a folder of cases")
    tip = "take the label table from ITK-SNAP's label file, dataset.json or a .seg.nrrd"
    add("--labels", type=Path, metavar="FILE", help=tip)
    add("--pairing", choices=("on", "off"), help="pair masks and sequences by their names")
    add("--mask", nargs=2, metavar=("CASE", "MASK"), help='give a case this mask, or "none"')
    add("--resample", choices=("on", "off"), help="lay masks from another grid on their images'")
    add("--export", metavar="FOLDER", help="write the labels of all cases there")
    tip = "make --export write DICOM, which carries each patient's and study's identity"
    add("--dicom", choices=("seg", "rtstruct"), help=tip)
    add("--nnunet", metavar="FOLDER", help="write the finished cases there, for nnU-Net")


def study(given: Namespace) -> None:
    """List the cases of a folder, or export their labels."""
    opened = core.open_study(given.folder)
    if given.labels:
        opened.take_labels(core.open_label_table(given.labels))
    if given.pairing:
        opened = opened.with_pairing(given.pairing == "on")
    if given.resample:
        opened.change(resample=given.resample == "on")
    if given.mask:
        case, mask = given.mask
        opened = opened.with_mask(case, None if mask == "none" else opened.path / mask)
    for out, is_nnunet in ((given.export, False), (given.nnunet, True)):
        if out:
            result = core.export_study(
                opened, out, nnunet=is_nnunet, dicom=None if is_nnunet else given.dicom
            )
            print(result, *result.notes, sep="\n")
    if not (given.export or given.nnunet):
        for name, status in opened.statuses().items():
            case = opened.cases[name]
            print(status, " + ".join(case.images), case.mask or "", sep="\t")
        labels = ", ".join(f"{number} {name}" for number, name in opened.table.names.items())
        print(f"{counted(len(opened.names), 'case')}. Labels: {labels or 'none named'}.")
    if opened.pairing_note:
        print(opened.pairing_note)
