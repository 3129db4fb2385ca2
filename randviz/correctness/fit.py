"""The result of a check, as it is stored in run files. Imports neither torch nor SciPy."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from randviz.operations.parameters import Value, show_params, with_infinities
from randviz.stored import Stored

# `inconclusive` had too few samples to tell. `unchecked` did not run, or did not finish.
Verdict: TypeAlias = Literal["pass", "coarse", "inconclusive", "unchecked", "fail"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # best first
SOUND = ("pass", "coarse")  # the verdicts that satisfy a gate
BLUNT = 0.02  # a check that would miss this error in the CDF is too weak
IGNORES_IT = " and ignores it: "  # run files hold notes as text, so reports find this one by it
_Size: TypeAlias = Annotated[float, Field(ge=0)]
_Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


def _same_length(model: Stored, *names: str) -> None:
    lengths = [len(getattr(model, name)) for name in names]
    if len(set(lengths)) > 1:
        raise ValueError(f"{', '.join(names)} must be equally long, not {lengths}")


class Tail(Stored):
    """The share of values beyond each x, outwards from the median."""

    x: tuple[float, ...]
    observed: tuple[_Share, ...]
    expected: tuple[_Share, ...]

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        _same_length(self, "x", "observed", "expected")
        return self


class Picture(Stored):
    """What a sampler's figure is drawn from."""

    caption: str = ""  # which elements it shows, where it is not all of them
    samples: NonNegativeInt
    discrete: bool  # each bar is one value, at the middle of its edges
    log_x: bool  # the law is positive and spans several powers of ten
    heavy: bool  # its tails fall as a power of x, so they are drawn on logarithmic axes
    edges: tuple[float, ...]  # one more than there are bars
    observed: tuple[NonNegativeInt, ...] = Field(min_length=1)
    expected: tuple[_Size, ...]
    residuals: tuple[float, ...]  # in standard deviations, after allowing for rounding
    band: _Size  # a sound sampler keeps every residual within this, 99 times in 100
    law_quantiles: tuple[float, ...] = Field(min_length=1)
    sample_quantiles: tuple[float, ...]
    lower_tail: Tail
    upper_tail: Tail
    cut: float | None = None  # the law gives nothing beyond this x, though the input has more

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        _same_length(self, "observed", "expected", "residuals")
        _same_length(self, "law_quantiles", "sample_quantiles")
        if len(self.edges) != (bars := len(self.observed)) + 1:
            raise ValueError(f"{bars} bars need {bars + 1} edges, not {len(self.edges)}")
        if self.log_x and min(self.edges) <= 0:
            raise ValueError(f"log_x needs positive edges, not {min(self.edges)}")
        return self


class Likeness(Stored):
    """What a `like` check's figure is drawn from: the function's values and the trusted one's."""

    edges: tuple[float, ...]  # one more than there are bars
    observed: tuple[_Share, ...] = Field(min_length=1)
    trusted: tuple[_Share, ...]
    sample_quantiles: tuple[float, ...]
    trusted_quantiles: tuple[float, ...] = Field(min_length=1)
    # The share of values that stand so, beside the trusted function's at the same element.
    places: tuple[str, ...]
    observed_places: tuple[_Share, ...]
    trusted_places: tuple[_Share, ...]

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        _same_length(self, "observed", "trusted")
        _same_length(self, "sample_quantiles", "trusted_quantiles")
        _same_length(self, "places", "observed_places", "trusted_places")
        if len(self.edges) != (bars := len(self.observed)) + 1:
            raise ValueError(f"{bars} bars need {bars + 1} edges, not {len(self.edges)}")
        return self


class ResultError(Stored):
    """The worst error on one kind of input, in units in the last place of the result's dtype."""

    input: str
    hard: bool
    shape: tuple[NonNegativeInt, ...]
    ulps: _Size
    pass_ulps: _Size  # more than this is `coarse`
    fail_ulps: _Size  # more than this is `fail`
    observed: str
    expected: str
    excused: bool = False  # a sound algorithm may err so on this input, so it is only noted

    @property
    def verdict(self) -> Verdict:
        if self.excused or self.ulps <= self.pass_ulps:
            return "pass"
        return "fail" if self.ulps > self.fail_ulps else "coarse"


@dataclass(frozen=True)
class Judgement:
    """What an oracle found. Its fields become a Fit's."""

    verdict: Verdict
    findings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    samples: int = 0
    detectable_error: float | None = None
    detectable_tail: float | None = None
    too_few: bool = False
    too_narrow: bool = False
    picture: Picture | None = None
    likeness: Likeness | None = None
    errors: tuple[ResultError, ...] = ()


class Fit(Stored):
    """Whether one implementation's output is right. It is true only for `pass` and `coarse`."""

    op: str
    impl: str
    device: str
    dtype: str
    params: Annotated[dict[str, Value], AfterValidator(with_infinities)]
    samples: NonNegativeInt
    verdict: Verdict
    findings: tuple[str, ...] = ()  # the gravest first; empty for `pass`
    notes: tuple[str, ...] = ()  # worth knowing, and no fault
    verified: NonNegativeInt = 0  # how many timed cases had their whole output examined
    # Random operations. An error this large in the CDF, or a missing tail of this mass, would
    # have been found nine times in ten.
    detectable_error: _Share | None = None
    detectable_tail: _Share | None = None
    too_few: bool = False  # too few samples to tell
    too_narrow: bool = False  # and no count would do: the allowances are too wide for this law
    picture: Picture | None = None  # for a `law`
    likeness: Likeness | None = None  # for `like`
    errors: tuple[ResultError, ...] = ()  # for a `reference`

    def __bool__(self) -> bool:
        return self.verdict in SOUND

    @property
    def covers(self) -> str:
        """The operation with the parameter values that the verdict holds for."""
        if not (params := show_params(self.params)):
            return self.op
        return f"{self.op} with {params}" if self.op.endswith(")") else f"{self.op}({params})"

    @property
    def title(self) -> str:
        return f"{self.covers}, {self.dtype} on {self.device}, by {self.impl}"

    @property
    def summary(self) -> str:
        """One sentence: the gravest finding, or how closely the output was examined."""
        if self.verdict == "inconclusive" and self.too_narrow:
            return (
                f"The law is too narrow in {self.dtype} to tell at any count: an error of "
                f"{self.detectable_error} in the CDF could pass for rounding."
            )
        if self.verdict == "inconclusive":
            shortfall = max((self.detectable_error or 0) / BLUNT, 1) ** 2
            power = max(16, int(self.samples * shortfall).bit_length())
            return (
                f"No fault was found, but {self.samples:,} samples are too few to tell; ask for "
                f"2**{power} or more."
            )
        if self.findings:
            return self.findings[0]
        if self.errors:
            worst = max((error.ulps for error in self.errors if not error.excused), default=0)
            closeness = f"Within {worst:.2g} ulp of" if worst else "Equal to"
            inputs = "ordinary inputs" if any(e.excused for e in self.errors) else "every input"
            return f"{closeness} the reference on {inputs}."
        oracle = "trusted function" if self.likeness else "law"
        tail = f" or a missing tail of mass {self.detectable_tail or 0:.1e}"
        return (
            f"Consistent with the {oracle} over {self.samples:,} samples, which would have shown "
            f"an error of {self.detectable_error or 0:.1e} in the CDF"
            f"{tail * bool(self.detectable_tail)}."
        )

    @property
    def sentences(self) -> tuple[str, ...]:
        """The summary, the other findings, and the notes."""
        found = dict.fromkeys((self.summary, *self.findings))
        return (*found, *(f"Note: {note}" for note in self.notes))

    def __str__(self) -> str:
        return "\n  ".join((f"{self.verdict}: {self.title}", *self.sentences))

    __repr__ = __str__

    def with_judgement(self, judgement: Judgement) -> "Fit":
        """After one more case has been examined: the graver verdict, and its findings first."""
        if VERDICTS.index(judgement.verdict) < max(VERDICTS.index(self.verdict), 1):
            return self
        if judgement.verdict != self.verdict:
            findings = (*judgement.findings, *self.findings)
        else:
            findings = (*self.findings, *judgement.findings * (self.verdict != "coarse"))
        return self.model_copy(update={"verdict": judgement.verdict, "findings": findings})

    def to_markdown(self) -> str:
        return Fits([self]).to_markdown()

    def figure(self) -> Any:
        """A plotly Figure: the output beside its law, or its errors."""
        from plotly.graph_objects import Figure

        from randviz.views.fit_figure import fit_figure

        margin = {"l": 50, "r": 20, "t": 25, "b": 35}  # plotly's own leave the panels no room
        return Figure(fit_figure(self)).update_layout(
            template="simple_white", showlegend=False, height=420, margin=margin
        )

    def _repr_html_(self) -> str:
        from randviz.views.display import fit_html

        return fit_html(self)


class Fits(tuple[Fit, ...]):
    """The result of a check over several dtypes or parameter values. True if each of them is."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    __repr__ = __str__

    def to_markdown(self) -> str:
        from randviz.views.markdown import fits_markdown

        return fits_markdown(self)

    def _repr_html_(self) -> str:
        from randviz.views.display import fit_html

        return fit_html(*self)
