"""Text from a study, made fit for a figure: short enough, and in fonts that have its letters."""

from __future__ import annotations

from collections.abc import Iterable

from matplotlib import font_manager, rcParams
from matplotlib.textpath import text_to_path

_POINTS_AN_INCH = 72


class Lettering:
    """The usual font, and whichever installed ones have the letters of `texts` that it lacks."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.families = list(rcParams["font.family"])
        self._lacking = set("".join(map(_one_line, texts)))
        for family in self.families:
            self._lacking -= self._letters_of(family)
        plain = (
            f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
        )
        for family in sorted({font.name for font in plain if "Last Resort" not in font.name}):
            if self._lacking and (letters := self._letters_of(family)):
                self.families.append(family)
                self._lacking -= letters

    def _letters_of(self, family: str) -> set[str]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        return {letter for letter in self._lacking if font.get_char_index(ord(letter))}

    def can_draw(self, text: str) -> bool:
        return self._lacking.isdisjoint(_one_line(text))

    def inches(self, text: str) -> float:
        font = font_manager.FontProperties(family=self.families)
        return text_to_path.get_text_width_height_descent(text, font, False)[0] / _POINTS_AN_INCH

    def shortened(self, text: str, inches: float) -> str:
        """One line that loses its middle if too wide, with ? for a letter that no font has."""
        line = text = "".join("?" if each in self._lacking else each for each in _one_line(text))
        half = len(text) // 2 + 1
        while half and (width := self.inches(line)) > inches:
            half = min(half - 1, int(half * inches / width))
            line = f"{text[:half]}…{text[len(text) - half :]}"
        return line


def _one_line(text: str) -> str:
    return " ".join(text.split())
