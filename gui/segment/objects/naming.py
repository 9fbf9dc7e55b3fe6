"""A name that is typed for an object or a label. In a study it can mean two things, so it asks."""

from dataclasses import replace

from core.document.label_table import LabelTable
from core.errors import InputError
from gui.segment.host import ObjectHost
from gui.shell import dialogs

MAKE_LABEL, EVERY_CASE, ONLY_THIS = "Make it a label", "The label, in all cases", "Only this object"


def rename(host: ObjectHost, label: int, name: str) -> None:
    """An object that is given another label's name goes to that label."""
    session, document = host.session, host.session.document
    session.settle()
    table, info = document.table, document.objects.get(label)
    if not (known := table.labels.get(label, info)) or known.name == name:
        return
    number, is_listed = table.number_of(name), label in table.labels
    answer = _ask(host, label, name) if info and not number else ""
    if answer == "Cancel" or session.document is not document:
        return
    try:
        if answer == (ONLY_THIS if is_listed else MAKE_LABEL):
            assert info is not None
            is_taken = info.colour in table.colours.values()
            table = table.with_new(name, "" if is_taken else info.colour)
            number = table.number_of(name)
        if info and number and (number != label or not is_listed):
            _give(host, table, label, number)
        elif is_listed:
            session.set_table(table.with_changed(label, name=name), session.label_chosen.emit)
        elif info:
            document.edit("Rename", objects={label: replace(info, name=name)})
    except InputError as refusal:
        session.refused.emit(refusal)


def _ask(host: ObjectHost, label: int, name: str) -> str:
    """What a name that is new to the study is meant for, or nothing if it is clear."""
    case, names = host.case, host.session.document.table.names
    if case and label not in names:
        question = (
            f"Make “{name}” a label of this study? It then has the same number in every case, "
            "and drafts use it. Things that you only count, such as nuclei, need no label."
        )
        return dialogs.ask(host.window(), question, [MAKE_LABEL, ONLY_THIS])
    if case and set(case.study.with_work()) - {case.name}:
        question = f"“{names[label]}” is a label of the study. What should be called “{name}”?"
        return dialogs.ask(host.window(), question, [ONLY_THIS, EVERY_CASE, "Cancel"])
    return ""


def _give(host: ObjectHost, table: LabelTable, label: int, number: int) -> None:
    # Whoever names objects after outlining them goes on with a new, unnamed one.
    session, chosen = host.session, [number] * bool(host.session.active_label)
    session.set_table(table, lambda: session.select(chosen), {label: number})
