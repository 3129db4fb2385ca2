"""Fast samplers and reductions for PyTorch tensors: Triton on CUDA, Numba and LLVM on the CPU."""

from .choice.multinomial import multinomial
from .choice.tokens import sample_logits
from .language import math
from .language.lanes import FormulaError
from .language.rules import Rule
from .reducers.reductions import logsumexp, mean, norm, std, std_mean, sum, var, var_mean
from .routing.switch import disable, enable, enabled
from .routing.tally import routes
from .runtime.recipes import Fixed, TensorParameter, Typed
from .runtime.sampler import Sampler, sampler
from .samplers.bernoulli import bernoulli, bernoulli_
from .samplers.beta import beta_
from .samplers.binomial import binomial_
from .samplers.cauchy import cauchy_
from .samplers.dirichlet import dirichlet
from .samplers.dropout import dropout
from .samplers.exponential import exponential_
from .samplers.gamma import gamma_
from .samplers.geometric import geometric_
from .samplers.log_normal import log_normal_
from .samplers.make_tensor import make_tensor
from .samplers.normal import normal, normal_
from .samplers.poisson import poisson_
from .samplers.randint import random_
from .samplers.randperm import randperm
from .samplers.stochastic_round import stochastic_round
from .samplers.trunc_normal import trunc_normal_
from .samplers.uniform import uniform_

__all__ = [
    "Fixed",
    "FormulaError",
    "Rule",
    "Sampler",
    "TensorParameter",
    "Typed",
    "bernoulli",
    "bernoulli_",
    "beta_",
    "binomial_",
    "cauchy_",
    "dirichlet",
    "disable",
    "dropout",
    "enable",
    "enabled",
    "exponential_",
    "gamma_",
    "geometric_",
    "log_normal_",
    "logsumexp",
    "make_tensor",
    "math",
    "mean",
    "multinomial",
    "norm",
    "normal",
    "normal_",
    "poisson_",
    "random_",
    "randperm",
    "routes",
    "sample_logits",
    "sampler",
    "std",
    "std_mean",
    "stochastic_round",
    "sum",
    "trunc_normal_",
    "uniform_",
    "var",
    "var_mean",
]  # fmt: skip
