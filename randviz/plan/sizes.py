"""Sizes as people type them: 2**20, 2^20+1, 1e6, 1M, 1_000_000, 200x300x400, lists and ranges."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from numbers import Integral
from typing import TypeAlias

from randviz.errors import InputError
from randviz.lists import each

Shape: TypeAlias = tuple[int, ...]

MAX_SIZE = 2**40  # a terabyte of one-byte elements
MAX_SIZES = 1000
MAX_DIMS = 8

_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
_SUFFIXES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30}
# No leading zero: 048 is a piece of a number that was split, as in 1 048 576.
_NUMBER = re.compile(r"(?!0\d)(\d{1,20}(?:\.\d{0,20})?(?:e\+?\d{1,2})?)([kmg]i?|b|)")
_POWER = re.compile(r"(\d{1,7})(\^|<<)(\d{1,3})")
_GROUPED = re.compile(r"(?<![\w^*.,])\d{1,3}(?:,\d{3})+(?![\w^*])")
_EXAMPLES = "4096, 2**20, 1e6, 1M, 200x300 or a range such as 2**10..2**24"


def read_count(given: object, what: str) -> int:
    """One positive whole number, such as "2**26", "1e6", "4Mi" or "2^20+1"."""
    text = _tidy(str(given))
    if isinstance(given, str) and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise InputError(
            f"{what} {given!r} is ambiguous; write it without points: {text.replace('.', '')}"
        )
    terms = re.split(r"(?<![e+-])(?=[+-])", text)
    try:
        total = sum(
            (-1 if term[0] == "-" else 1) * math.prod(map(_factor, term.lstrip("+-").split("*")))
            for term in terms
        )
    except (ValueError, IndexError):
        total = 0
    if total < 1 or total != int(total):
        raise InputError(
            f"bad {what} {given!r}; give a positive whole number such as 4096, 2**20, 1e6 or 1M"
        )
    if total > MAX_SIZE:
        raise InputError(f"{what} {given!r} is past the limit of 2**40")
    return int(total)


def size_items(given: object) -> Iterable[object]:
    """A tuple of whole numbers, such as a tensor's shape, is one size. A list is several."""
    is_shape = isinstance(given, tuple) and all(isinstance(item, Integral) for item in given)
    return [given] if is_shape else each(given)


def read_sizes(given: object) -> list[Shape]:
    """Shapes in order of size, from text, a shape, or a list of numbers, texts and shapes."""
    items = list(islice(size_items(given), MAX_SIZES + 1))
    if (
        all(isinstance(item, Integral) for item in items)
        and len(set(items)) < len(items) <= MAX_DIMS
    ):
        raise InputError(f"sizes {items} repeats a size; for one shape, give a tuple: {(*items,)}")
    shapes: set[Shape] = set()
    for item in items:
        if isinstance(item, tuple | list):
            item = "x".join(map(str, item))
        for word in filter(None, re.split(r"[,;\s]+", _without_brackets(str(item)))):
            shapes.update(_read_range(word) if ".." in word else [_read_shape(word)])
    if not shapes:
        raise InputError(f"no sizes given; try {_EXAMPLES}")
    if len(shapes) > MAX_SIZES:
        raise InputError(f"too many sizes; the limit is {MAX_SIZES}")
    return sorted(shapes, key=lambda shape: (math.prod(shape), shape))


def show_shape(shape: Shape) -> str:
    """Text that `read_sizes` reads back: 2^20, 8000 or 200x300."""
    if len(shape) == 1 and shape[0] >= 1024 and shape[0].bit_count() == 1:
        return f"2^{shape[0].bit_length() - 1}"
    return "x".join(map(str, shape))


def join_thousands(text: str) -> str:
    """1,000,000 and 65,536 are single numbers; 128,256,512 is a list."""

    def joined(found: re.Match[str]) -> str:
        digits = found[0].replace(",", "")
        return digits if ",0" in found[0] or int(digits).bit_count() == 1 else found[0]

    return _GROUPED.sub(joined, text)


def _without_brackets(text: str) -> str:
    """(32, 64) and torch.Size([32, 64]) are shapes. [32, 64] may be a shape or two sizes."""

    def as_shape(found: re.Match[str]) -> str:
        sides = filter(None, re.split(r"[,\s]+", _tidy(found[1].replace(",", ", "))))
        return "x".join(sides) or "()"

    bare = _tidy(re.sub(r"(?:torch\.Size)?\(\[?([^()\[\]]*)\]?\)", as_shape, text))
    bare = re.sub(r"(?<=.)\[([^\[\]]*)\]", as_shape, bare) if bare.startswith("[[") else bare
    words = re.findall(r"[^,;\s\[\]]+", bare)
    if bare.startswith("[") and 1 < len(words) <= MAX_DIMS and not re.search(r"x|\.\.", bare):
        raise InputError(
            f"sizes {text!r} is ambiguous; write {'x'.join(words)} for one shape, or "
            f"{', '.join(words)} without brackets for separate sizes"
        )
    return bare.strip("[]")


def _tidy(text: str) -> str:
    text = text.strip().lower().replace("**", "^").replace("×", "x").replace("_", "")
    text = re.sub(r"\.{3}|…|\bto\b", "..", join_thousands(text))
    text = re.sub(r"(?<=\d) +(?=[kmg]i?\b)", "", text)
    return re.sub(r"\s*(\.\.|<<|[-+*^x:])\s*", r"\1", text)


def _factor(text: str) -> Fraction | int:
    if power := _POWER.fullmatch(text):
        base, exponent = int(power[1]), int(power[3])
        return Fraction(base) ** exponent if power[2] == "^" else base << exponent
    if number := _NUMBER.fullmatch(text):
        return Fraction(number[1]) * _SUFFIXES[number[2]]
    raise ValueError(text)


def _read_shape(word: str) -> Shape:
    parts = word.split("x")
    if not all(parts) or len(parts) > MAX_DIMS:
        raise InputError(f"bad size {word!r}; give up to {MAX_DIMS} dimensions, as in {_EXAMPLES}")
    shape = tuple(read_count(part, "size") for part in parts)
    if math.prod(shape) > MAX_SIZE:
        raise InputError(f"size {word!r} is past the limit of 2**40")
    return shape


def _read_range(word: str) -> list[Shape]:
    """FIRST..LAST[:FACTOR]. It doubles, or goes by tens where the ends are whole decades apart."""
    found = re.fullmatch(r"([^:x]+?)\.\.([^:x]+?)(?::x?(.+))?", word)
    if not found:
        raise InputError(f"bad size range {word!r}; write 2**10..2**24, or 2**10..2**24:4 by fours")
    first, last = read_count(found[1], "size"), read_count(found[2], "size")
    if first > last:
        raise InputError(f"size range {word!r} runs backwards; write {found[2]}..{found[1]}")
    by_tens = re.fullmatch("10+", str(Fraction(last, first)))
    factor = read_count(found[3], "range factor") if found[3] else 10 if by_tens else 2
    if factor < 2:
        raise InputError(f"size range {word!r} never grows; give a factor of 2 or more")
    steps = (first * factor**step for step in range(MAX_SIZE.bit_length()))
    return [*((size,) for size in steps if size < last), (last,)]


def read_share(given: str | float, what: str) -> float:
    """ "5%" as 0.05. As text, a bare 0.05 could mean either, so small numbers need the sign."""
    if not isinstance(given, str):
        if isinstance(given, bool) or not 0 <= given < 1:
            raise InputError(f"bad {what} {given!r}; give a fraction such as 0.05, or '5%'")
        return float(given)
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", given)
    if not found or (not found[2] and 0 < float(found[1]) < 2):
        raise InputError(f"bad {what} {given!r}; give a percentage such as 5%")
    return float(found[1]) / 100
