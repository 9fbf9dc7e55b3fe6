"""An update rule as it is shown: LaTeX in pieces, each with its present value."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    tex: str  # complete in itself, and free of changing numbers: each is typeset only once
    value: float | tuple[float, ...] | str | None = None  # shown under it
    quantity: str = ""  # gives it the colour of the series and arrows of that name

    @property
    def value_text(self) -> str:
        match self.value:
            case None:
                return ""
            case str(text):
                return text
            case tuple(numbers):
                return f"({', '.join(map(number_text, numbers))})"
        return number_text(self.value)


@dataclass(frozen=True)
class Equation:
    terms: tuple[Term, ...]
    caption: str = ""  # plain text

    @classmethod
    def of(cls, *parts: Term | str, caption: str = "") -> "Equation":
        """A string is a piece with no value: `Equation.of(Term("S", 0.4), "=", ...)`."""
        return cls(tuple(Term(part) if isinstance(part, str) else part for part in parts), caption)

    def __getitem__(self, tex: str) -> float | tuple[float, ...] | str | None:
        """The value under the first term that is written so."""
        return {term.tex: term.value for term in reversed(self.terms)}[tex]


def number_text(number: float) -> str:
    digits = 4 if abs(number) >= 100 else 3
    return f"{number + 0:.{digits}g}".replace("-", "−")
