"""FlashInfer's samplers."""

from typing import Any

from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine

_DTYPES = ("float16", "bfloat16", "float32")


def _load_sample_logits() -> Function:
    from flashinfer import sampling

    def draw(logits: Any, temperature: float, top_k: int, top_p: float, min_p: float) -> Any:
        has_k = 0 < top_k < logits.shape[-1]
        if not temperature:
            return logits.argmax(-1)
        if temperature == 1 and not min_p and has_k:
            return sampling.top_k_top_p_sampling_from_logits(logits, top_k, top_p)
        if temperature == 1 and not min_p and top_p == 1:
            return sampling.sampling_from_logits(logits)
        probs = sampling.softmax(logits, temperature)
        probs = sampling.top_k_renorm_probs(probs, top_k) if has_k else probs
        if not min_p:
            return sampling.top_p_sampling_from_probs(probs, top_p)
        probs = sampling.top_p_renorm_probs(probs, top_p) if top_p < 1 else probs
        return sampling.min_p_sampling_from_probs(probs, min_p)

    return lambda logits, **params: draw(_rows(logits), **params).view(logits.shape[:-1])


def _load_multinomial() -> Function:
    """It takes weights that add up to 1, as the operation's inputs do."""
    from flashinfer import sampling

    return lambda weights: sampling.sampling_from_probs(_rows(weights)).view(*weights.shape[:-1], 1)


def _rows(x: Any) -> Any:
    return x.view(-1, x.shape[-1])


FLASHINFER = Library(
    "flashinfer",
    "FlashInfer's samplers",
    {
        "multinomial": Routine(
            _load_multinomial, ("float32",), only={"num_samples": 1, "replacement": False}
        ),
        "sample_logits": Routine(_load_sample_logits, _DTYPES),
    },
    devices=("cuda",),
    contiguous_only=True,
    packages=("flashinfer-python",),
    remedy="pip install flashinfer-python",
)
