"""Numbers and lists as a reader wants them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")
RAISED = str.maketrans("-−+0123456789nkcj", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹ⁿᵏᶜʲ")
_LOWERED = str.maketrans("nimax", "ₙᵢₘₐₓ")


def number(value: float, digits: int = 4) -> str:
    """At least `digits` significant digits, with a power of ten where the number is very large or small."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value and not 1e-3 <= abs(value) < 1e7:
        return with_power_of_ten(value, digits)
    whole = math.floor(math.log10(abs(float(f"{value:.{digits}g}")))) + 1 if value else digits
    return f"{value:,.{max(digits - whole, 0)}f}".replace("-", "−")


def with_power_of_ten(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(RAISED)}".replace("-", "−")


def brief(value: float) -> str:
    """A number as it suits a setting or an axis."""
    return without_trailing_zeros(number(value, 6))


def without_trailing_zeros(text: str) -> str:
    text = re.sub(r"(\.\d*?)0+(?=×|$)", r"\1", text)
    return re.sub(r"\.(?=×|$)", "", text).removeprefix("1×")


def span(low: float, high: float, digits: int = 4) -> str:
    if math.isnan(low) or math.isnan(high):
        return "–"
    ends = number(low, digits), number(high, digits)
    return ends[0] if ends[0] == ends[1] else f"{ends[0]} to {ends[1]}"


def percent(part: float, whole: int) -> str:
    """0% and 100% only if that is exact."""
    text = f"{part / whole:.0%}"
    if text == "0%" and part > 0:
        return "<1%"
    return ">99%" if text == "100%" and part < whole else text


def at_least(text: str, is_lower_estimate: bool) -> str:
    return f"≥ {text}" if is_lower_estimate and text != "∞" else text


def censored(lower_limit: float, budget: float) -> str:
    """A quantile of the runtime that falls among the unsolved runs, and is only known to exceed a limit."""
    if lower_limit == math.inf:  # These runs are stuck for good.
        return number(lower_limit)
    return f"> budget ({brief(budget)})" if lower_limit == budget else f"> {brief(lower_limit)}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """As in a sentence: a, b and c; or a, b and 7 more."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the capitals of names."""
    return text[:1].upper() + text[1:]


def natural(name: str) -> str:
    """A key that sorts f2 before f10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def settings(labels: Mapping[str, str]) -> list[str]:
    return [f"{name} = {label}" for name, label in labels.items()]


def scripted(formula: str) -> str:
    """A formula of the catalogue with its ^ and _ as raised and lowered letters, where Unicode has them."""
    formula = re.sub(r"\^(?:\(([-−+\dnkcj]+)\)|(−?[\dnkcj]))", _raise, formula)
    return re.sub(r"_([nim]|max)\b", lambda match: match[1].translate(_LOWERED), formula)


def _raise(match: re.Match) -> str:
    return (match[1] or match[2]).translate(RAISED)


def printable(text: str) -> str:
    """Control characters become visible, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\N{NO-BREAK SPACE}" else ascii(c)[1:-1] for c in text)


def clipped(text: str, most: int = 2000) -> str:
    """Printable, and cut off after so many characters."""
    return printable(text if len(text) <= most else f"{text[:most]}…")


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spaced, the last among them."""
    if len(items) <= most:
        return list(items)
    step = (len(items) - 1) / max(most - 1, 1)
    return [items[-1 - round(i * step)] for i in reversed(range(most))]
