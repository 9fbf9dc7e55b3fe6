"""The command that lists a study, changes its settings, and gives its results."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import core
from core.commands.measuring import report_batch
from core.errors import InputError, counted

if TYPE_CHECKING:
    from core.sessions.study import Study


def declare_study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="a folder of cases")
    tip = "take the label table from ITK-SNAP's label file, dataset.json or a .seg.nrrd"
    add("--labels", type=Path, metavar="FILE", help=tip)
    add("--pairing", choices=("on", "off"), help="pair masks and sequences by their names")
    add("--mask", nargs=2, metavar=("CASE", "MASK"), help='give a case this mask, or "none"')
    tip = "pair every case with its mask as this one is"
    add("--like", nargs=2, metavar=("CASE", "MASK"), help=tip)
    tip = "what the masks' numbers stand for: one label, classes or counted objects"
    add("--numbers", choices=("one", "classes", "counted"), help=tip)
    add("--resample", choices=("on", "off"), help="lay masks from another grid on their images'")
    add("--export", metavar="FOLDER", help="write the labels of all cases there")
    tip = "make --export write DICOM, which carries each patient's and study's identity"
    add("--dicom", choices=("seg", "rtstruct"), help=tip)
    add("--nnunet", metavar="FOLDER", help="write the finished cases there, for nnU-Net")
    add("--measure", type=Path, metavar="TABLE", help="save the measurements of all cases")
    add("--summary", action="store_true", help="make --measure save a row for each case")
    add("--recipe", type=Path, metavar="RECIPE.json", help="keep this recipe and its gates")
    add("--batch", metavar="FOLDER", help="run the study's recipe, and write the results there")


def study(given: Namespace) -> None:
    """List the cases of a folder, or export, measure or outline them."""
    opened = _changed(core.open_study(given.folder), given)
    for out, is_nnunet in ((given.export, False), (given.nnunet, True)):
        if out:
            result = core.export_study(
                opened, out, nnunet=is_nnunet, dicom=None if is_nnunet else given.dicom
            )
            print(result, *result.notes, sep="\n")
    if given.measure:
        notes = list[str]()
        table = core.measure_study(opened, summary=given.summary, notes=notes)
        core.save_table(given.measure, table)
        print(f"Saved {counted(len(table), 'row')} to {given.measure}.", *notes, sep="\n")
    if given.batch:
        from core.batch.recipes import kept_recipe

        if (recipe := kept_recipe(opened)) is None:
            raise InputError("The study has no recipe. Run one in the window, or add --recipe.")
        report_batch(recipe, opened, given.batch)
    if not (given.export or given.nnunet or given.measure or given.batch):
        _list(opened)


def _changed(opened: "Study", given: Namespace) -> "Study":
    if given.labels:
        opened.take_labels(core.open_label_table(given.labels))
    if given.pairing:
        opened = opened.with_pairing(given.pairing == "on")
    if given.resample:
        opened.change(resample=given.resample == "on")
    if given.numbers:
        opened.change(numbers=given.numbers)
    if given.like:
        opened = opened.with_rule(given.like[0], opened.path / given.like[1])
    if given.mask:
        case, mask = given.mask
        opened = opened.with_mask(case, None if mask == "none" else opened.path / mask)
    if given.recipe:
        from core.batch.recipes import keep_recipe
        from core.formats.native.recipe import open_recipe

        keep_recipe(opened, open_recipe(given.recipe))
    return opened


def _list(opened: "Study") -> None:
    from core.sessions.study_masks import NUMBERS_TEXT

    for name, status in opened.statuses().items():
        case = opened.cases[name]
        print(status, " + ".join(case.images), case.mask or "", sep="\t")
    labels = ", ".join(f"{number} {name}" for number, name in opened.table.names.items())
    masks = f" The masks hold {NUMBERS_TEXT[opened.numbers]}." if opened.samples else ""
    summary = f"{counted(len(opened.names), 'case')}. Labels: {labels or 'none named'}.{masks}"
    print(summary, *opened.notes, sep="\n")
