"""The form's controls for operations and implementations, to which users add their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from randviz.errors import InputError
from randviz.operations.catalogue import BY_FAMILY, is_builtin
from randviz.operations.operation import Operation, named_arguments
from randviz.sources.labels import read_impls
from randviz.sources.libraries.registry import LIBRARIES
from randviz.sources.operations import Chosen, OperationSource, read_operations
from randviz.sources.source import Source
from randviz.sources.trusted import TrustedSource
from randviz.views import units
from randviz.views.colours import colours_of
from randviz.widgets.parts import Chips, Entry, Message, field
from randviz.widgets.present_code import (
    ReadOperation,
    ReadSource,
    implementation_readers,
    operation_readers,
)

_ADDABLE = (
    "Add k.py:f, k.cpp:f, k.cu:f, package.module:f, git:HEAD~1:k.py:f or another Python; "
    "LABEL= in front names it"
)


def signature_of(operation: Operation) -> str:
    """What a function for it looks like, with the inputs under the names that its oracle uses."""
    oracle = operation.trusted or operation.law
    arguments = (named_arguments(oracle) if operation.inputs and callable(oracle) else None) or {}
    inputs = [
        name
        for name, argument in arguments.items()
        if name not in operation.params and argument.kind is argument.POSITIONAL_OR_KEYWORD
    ]
    call = operation.signature.replace("*inputs", ", ".join(inputs) or "*inputs")
    return f"{call} {'fills out' if operation.fills else 'returns the result'}"


class Operations:
    """The built-in ones by family, then the user's own, with a box to add another."""

    def __init__(self, own: Sequence[ReadOperation]) -> None:
        self._builtin = {one.operation.name: one for one in read_operations("all")}
        self._own: dict[str, tuple[Chosen, ReadOperation]] = {}
        self.chips = Chips(label="Operations")
        self.chips.on_remove(self.remove)
        adder = {"Add operation": "Add your own operation, or a SciPy law such as gamma(2)"}
        self.entry = Entry(
            "Operation to add", "ops.py:name", adder, lambda text, _: self._add(text)
        )
        self.view = field("Operations", self.chips, self.entry, name="ops")
        self._take(own)

    @property
    def known(self) -> dict[str, Chosen]:
        """One of the user's takes the place of a built-in one of the same name."""
        own = {name: chosen for name, (chosen, _) in self._own.items()}
        return {name: one for name, one in self._builtin.items() if name not in own} | own

    @property
    def chosen(self) -> list[Operation]:
        return [self.known[name].operation for name in self.chips.chosen]

    def own_code(self) -> dict[str, Callable[[], OperationSource]]:
        """A file is not run for this."""
        return {
            f"operation {name}": chosen.pack if chosen.file else partial(_packed, read)
            for name, (chosen, read) in list(self._own.items())
        }

    def read_again(self) -> None:
        """The chosen ones, whose parameters and even names may have changed."""
        for name in [name for name in self.chips.value if name in self._own]:
            read = self._own[name][1]
            present = read()
            renamed = present.operation.name
            self._own = {
                renamed if key == name else key: (present, read) if key == name else entry
                for key, entry in self._own.items()
            }
            self._offer([renamed if key == name else key for key in self.chips.value])

    def remove(self, name: str) -> None:
        self._own.pop(name, None)
        self._offer([other for other in self.chips.value if other != name] or ["normal"])

    def _add(self, text: str) -> None:
        names = self._take(operation_readers(text))
        self.chips.value = []  # so that an operation that has been read again counts as new
        self.chips.value = names

    def _take(self, readers: Sequence[ReadOperation]) -> list[str]:
        found = {one.operation.name: (one, read) for read in readers for one in [read()]}
        for name, (chosen, read) in found.items():
            self._own.pop(name, None)
            if not is_builtin(chosen.operation):
                self._own[name] = chosen, read
        self._offer(self.chips.value)
        return list(found)

    def _offer(self, value: list[str]) -> None:
        known = self.known
        families = {title: [op.name for op in ops] for title, ops in BY_FAMILY.items()}
        groups = {t: [n for n in names if n not in self._own] for t, names in families.items()}
        groups["Your own"] = list(self._own)
        with self.chips.hold_sync():
            self.chips.headings = {names[0]: title for title, names in groups.items() if names}
            self.chips.options, self.chips.removable = list(known), list(self._own)
            self.chips.hints = {
                name: f"{one.operation.summary}\n{signature_of(one.operation)}".strip()
                for name, one in known.items()
            }
            self.chips.value = value


def _packed(read: ReadOperation) -> OperationSource:
    return read().pack()


class Implementations:
    """The built-in ones and the user's own, with a box to add another."""

    def __init__(self, own: Mapping[str, ReadSource]) -> None:
        self._builtin = read_impls([*LIBRARIES, "reference", "like"])
        self.sources = dict(self._builtin)
        self.own: dict[str, ReadSource] = {}
        self.chips, self.signatures = Chips(label="Implementations"), Message("rv-signature")
        self.chips.on_remove(self.remove)
        adder, hint = {"Add": _ADDABLE}, "k.py:f, k.cpp:f, git:REV:k.py:f"
        self.entry = Entry("Implementation to add", hint, adder, lambda text, _: self._add(text))
        self.view = field("Implementations", self.chips, self.entry, self.signatures)
        self._hidden = {"reference", "like"} - own.keys()
        for label, read in own.items():
            self._take(label, read(), read)
        self._offer()

    def follow(self, ops: Sequence[Operation]) -> None:
        """A user's `like` or `reference` is offered, and chosen, along with its operation."""
        needs = (f"{op.name}: {signature_of(op)}" for op in ops)
        in_c = [f"C++ or CUDA: see randviz list {op.name}" for op in ops[:1] if is_builtin(op)]
        self.signatures.say("\n".join([units.some_of(needs, 4, "\n"), *in_c]))
        wanted = {op.oracle for op in ops if op.trusted and not is_builtin(op)}
        trusted = {label for label, s in self.sources.items() if isinstance(s, TrustedSource)}
        if (hidden := trusted - wanted) != self._hidden:
            appeared, self._hidden = sorted(self._hidden - hidden), hidden
            self._offer()
            self.chips.value = list(dict.fromkeys([*appeared, *self.chips.value]))

    def read_again(self) -> None:
        self.sources |= {
            label: self.own[label]() for label in self.chips.chosen if label in self.own
        }

    def remove(self, label: str) -> None:
        if self.own.pop(label, None):
            self.sources = self._builtin | {name: self.sources[name] for name in self.own}
            self._offer()
            self.chips.value = [other for other in self.chips.value if other != label]

    def paint(self) -> None:
        """The chosen ones show the colours that their curves will have."""
        self.chips.colours = colours_of(self.chips.chosen)

    def _add(self, text: str) -> None:
        added = []
        for label, read in implementation_readers(text).items():
            source = read()
            # It never takes another's label.
            while self.sources.get(label, source).spelling() != source.spelling():
                label += "'"
            self._take(label, source, read)
            added.append(label)
        self._offer()
        self.chips.value = list(dict.fromkeys([*self.chips.value, *added]))
        if greyed := [label for label in added if label in self.chips.reasons]:
            raise InputError(f"{greyed[0]} is added, but left out: {self.chips.reasons[greyed[0]]}")

    def _take(self, label: str, source: Source, read: ReadSource) -> None:
        self.sources[label] = source
        if self._builtin.get(label) != source:
            self.own[label] = read

    def _offer(self) -> None:
        with self.chips.hold_sync():
            self.chips.options = [label for label in self.sources if label not in self._hidden]
            self.chips.hints = {label: source.describe() for label, source in self.sources.items()}
            self.chips.removable = list(self.own)
