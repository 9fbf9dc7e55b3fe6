import pytest

from core import InputError
from core.solving.parameters import Choice, Integer, Number, Numbers, Switch, resolve

DECLARED = (
    Number("rate", "Rate", None, "", minimum=0, maximum=1),
    Integer("steps", "Steps", 5, "", minimum=1, maximum=9),
    Switch("band", "Band", True, ""),
    Choice("form", "Form", "flat", "", choices=("flat", "smooth")),
    Numbers("hidden", "Hidden", (4,), "", minimum=1, maximum=64, whole=True),
)


def test_typed_text_gives_the_same_values():
    typed = {"rate": "1e-2", "steps": " 3", "band": "off", "form": "smooth", "hidden": "8, 2"}
    expected = {"rate": 0.01, "steps": 3, "band": False, "form": "smooth", "hidden": (8, 2)}
    assert resolve(DECLARED, typed) == resolve(DECLARED, expected) == expected
    assert resolve(DECLARED, {"rate": "auto"})["rate"] is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"rate": 2}, "rate must be a number from 0 to 1, not 2"),
        ({"rate": "nan"}, "rate must be"),
        ({"steps": 1.5}, "whole number from 1 to 9"),
        ({"steps": None}, "steps must be"),
        ({"band": "maybe"}, "true or false"),
        ({"form": "round"}, "one of flat, smooth"),
        ({"hidden": [4, 0]}, "whole numbers from 1 to 64"),
        ({"speed": 1}, "no parameter 'speed'. Use rate, steps"),
    ],
)
def test_a_refusal_names_the_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        resolve(DECLARED, given)
