"""The figures' typeface, and what can be set in it."""

import atexit
import bisect
import functools
import math
import tempfile
from pathlib import Path

from fontTools import subset, ttLib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from pipeline.report.formatting import RAISED, printable

FAMILY, SMALL = "DejaVu Sans", 8
_USUAL = "".join(map(chr, [*range(32, 127), *RAISED.values()])) + "−×·≤≥≈∞…–±√ΣΦλμσθαβρηεₙᵢₘₐₓ₂"
_DPI = 288
_FAMILY_NAME_IDS = (1, 16)  # in the naming table of a TrueType font


@functools.cache
def families() -> list[str]:
    """A copy of the font with only the usual letters, then the whole font for the others.

    Each PDF cuts its own subset from the font, which from the whole font takes longer than all drawing.
    """
    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    folder, name = tempfile.TemporaryDirectory(), f"{FAMILY} Usual"
    atexit.register(folder.cleanup)
    path = Path(folder.name, "usual.ttf")
    with ttLib.TTFont(font_manager.findfont(FAMILY), lazy=True, recalcTimestamp=False) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_USUAL)
        subsetter.subset(font)
        for record in font["name"].names:
            if record.nameID in _FAMILY_NAME_IDS:
                record.string = name
        font.save(path)
    font_manager.fontManager.addfont(path)
    return [name, FAMILY]


def drawable(text: str, room: float) -> str:
    """Letters that the font lacks are spelt by number. Text wider than `room` inches loses its middle."""
    text = "".join(c if _font().get_char_index(ord(c)) else f"[U+{ord(c):04X}]" for c in printable(text))
    if len(text) < 4 or (len(text) <= 121 and text_width(text) <= room):
        return text
    shortened = [f"{text[:half]}…{text[-half:]}" for half in range(1, min(len(text) // 2, 60))]
    fitting = bisect.bisect_right(shortened, room, key=text_width)
    return shortened[max(fitting - 1, 0)]


def wrapped(text: str, room: float, most_lines: int = 2) -> str:
    """In lines of at most `room` inches, which end at a comma where they can. The last may be cut short."""
    lines: list[str] = []
    while len(lines) < most_lines - 1 and text_width(drawable(text[:121], math.inf)) > room:
        spaces = [i for i, letter in enumerate(text[:121]) if letter == " " and i]
        fitting = [i for i in spaces if text_width(drawable(text[:i], math.inf)) <= room]
        if not fitting:
            break
        end = max((i for i in fitting if text[i - 1] == "," and 2 * i > fitting[-1]), default=fitting[-1])
        lines.append(text[:end])
        text = text[end + 1 :]
    return "\n".join(drawable(line, room) for line in [*lines, text])


@functools.lru_cache(4096)
def text_width(text: str) -> float:
    """In inches, in small type."""
    font = _font()
    font.set_size(SMALL, _DPI)
    font.set_text(text)
    return font.get_width_height()[0] / 64 / _DPI


@functools.cache
def _font() -> FT2Font:
    return font_manager.get_font(font_manager.findfont(FAMILY))
