"""The result of a check, as it is stored in run files. Imports neither torch nor SciPy."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, NonNegativeInt, model_validator

from randviz.operations.parameters import Value, show
from randviz.stored import Stored

Verdict: TypeAlias = Literal["pass", "coarse", "fail"]
VERDICTS: tuple[Verdict, ...] = ("pass", "coarse", "fail")  # best first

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

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        _same_length(self, "observed", "expected", "residuals")
        _same_length(self, "law_quantiles", "sample_quantiles")
        if len(self.edges) != (bars := len(self.observed)) + 1:
            raise ValueError(f"{bars} bars need {bars + 1} edges, not {len(self.edges)}")
        if self.log_x and min(self.edges) <= 0:
            raise ValueError(f"log_x needs positive edges, not {min(self.edges)}")
        return self


class ReductionError(Stored):
    """A reduction's worst error on one kind of input, in units in the dtype's last place."""

    input: str
    hard: bool
    shape: tuple[NonNegativeInt, ...]
    ulps: _Size
    pass_ulps: _Size  # more than this is `coarse`
    fail_ulps: _Size  # more than this is `fail`
    observed: str
    expected: str

    @property
    def verdict(self) -> Verdict:
        return VERDICTS[(self.ulps > self.pass_ulps) + (self.ulps > self.fail_ulps)]


class Fit(Stored):
    """Whether one implementation's output is right, and what was found if it is not."""

    op: str
    impl: str
    device: str
    dtype: str
    params: dict[str, Value]
    samples: NonNegativeInt
    verdict: Verdict
    findings: tuple[str, ...] = ()  # the gravest first; empty for `pass`
    # Samplers. An error this large in the CDF, or a missing tail of this mass, would have
    # been found nine times in ten.
    detectable_error: _Share | None = None
    detectable_tail: _Share | None = None
    too_few: bool = False  # too few samples for `pass` to mean much
    too_narrow: bool = False  # and no count would do: the allowances are too wide for this law
    picture: Picture | None = None
    errors: tuple[ReductionError, ...] = ()  # reductions

    @property
    def title(self) -> str:
        params = ", ".join(f"{name}={show(value)}" for name, value in self.params.items())
        law = f"{self.op}({params})" if params else self.op
        return f"{law}, {self.dtype} on {self.device}, by {self.impl}"

    @property
    def summary(self) -> str:
        """One sentence: the gravest finding, or how closely the output was examined."""
        if self.findings:
            return self.findings[0]
        if self.errors:
            worst = max(error.ulps for error in self.errors)
            return f"Within {worst:.2g} ulp of the reference on ordinary and hard inputs."
        if self.too_narrow:
            return (
                f"Nothing was found, but the law is too narrow in {self.dtype} to tell at any "
                f"count: an error of {self.detectable_error} in the CDF could pass for rounding."
            )
        if self.too_few:
            return f"Nothing was found, but {self.samples:,} samples are too few to tell."
        return (
            f"Consistent with the law over {self.samples:,} samples, which would have shown an "
            f"error of {self.detectable_error or 0:.1e} in the CDF or a missing tail of mass "
            f"{self.detectable_tail or 0:.1e}."
        )

    def __str__(self) -> str:
        lines = self.findings or (self.summary,)
        return "\n  ".join((f"{self.verdict}: {self.title}", *lines))

    __repr__ = __str__

    def figure(self) -> Any:
        """A plotly Figure: the output beside its law, or a reduction's errors."""
        from plotly.graph_objects import Figure

        from randviz.views.fit_figure import fit_figure

        return Figure(fit_figure(self)).update_layout(template="simple_white", showlegend=False)

    def _repr_html_(self) -> str:
        from randviz.views.display import fit_html

        return fit_html(self)
