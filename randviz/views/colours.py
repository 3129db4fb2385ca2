"""One colour for each implementation, from palettes made for colour-blind readers."""

import zlib
from collections.abc import Iterable

INK = "#1c2430"
MUTED = "#667085"
BAD = "#b42318"

# Okabe and Ito's palette, then the darker half of Paul Tol's "muted" one.
_BUILT_IN = {
    "torch": "#E69F00",
    "randviz": "#0072B2",
    "numpy": "#56B4E9",
    "curand-philox": "#56B4E9",
    "curand-mtgp32": "#882255",
    "mkl": "#332288",
    "interpolate": "#882255",
    "two-pass": "#882255",
}
_FOR_USERS = ("#009E73", "#CC79A7", "#332288")
PALETTE = (
    *("#0072B2", "#E69F00", *_FOR_USERS, "#56B4E9", "#D55E00"),
    *("#882255", "#999933", "#44AA99", "#117733", "#555555"),
)


def colours_of(labels: Iterable[str]) -> dict[str, str]:
    """A label's colour follows from its text, and gives way only to keep two labels apart."""
    colours = dict.fromkeys(labels, "")
    for index, label in enumerate(sorted(colours, key=lambda label: label not in _BUILT_IN)):
        hashed = _FOR_USERS[zlib.crc32(label.encode()) % len(_FOR_USERS)]
        wishes = (_BUILT_IN.get(label, hashed), *PALETTE[2:], *PALETTE[:2])
        free = (colour for colour in wishes if colour not in colours.values())
        colours[label] = next(free, PALETTE[index % len(PALETTE)])
    return colours


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
