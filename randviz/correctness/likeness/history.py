"""Remembers which whole numbers each function gave at each element.

Tokens and indices have no useful order, so landmarks say little of them. A value that only one of
the functions ever gives at some element shows here.
"""

import torch

_ELEMENTS = 2**14  # at most, evenly spread
_SLOTS = 256  # for each element. Values that share a slot only weaken the test
_MIXER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits
_SEEN = 2  # times, for a value to count as one that a function gives


class History:
    def __init__(self, size: int, device: torch.device) -> None:
        self._every = size // _ELEMENTS | 1
        self.elements = len(range(0, size, self._every))
        self._starts = torch.arange(self.elements, device=device) * _SLOTS
        self._counts = torch.zeros(2, self.elements * _SLOTS, dtype=torch.int32, device=device)

    def own_values(self, ours: list[torch.Tensor], theirs: list[torch.Tensor]) -> list[list[int]]:
        """For each function, how many of these values were so far only ours, and only theirs.

        Earlier rounds alone decide that, so two functions that are alike score alike.
        """
        slots = [torch.cat([self._slots(values) for values in calls]) for calls in (ours, theirs)]
        found = []
        for own in slots:
            counts = self._counts[:, own]
            found.append(((counts >= _SEEN) & (counts.flip(0) == 0)).sum(1))
        for counts, own in zip(self._counts, slots, strict=True):
            counts.index_add_(0, own, torch.ones_like(own, dtype=torch.int32))
        return torch.stack(found).tolist()

    def _slots(self, values: torch.Tensor) -> torch.Tensor:
        return self._starts + (values[:: self._every].long() * _MIXER >> 40) % _SLOTS
