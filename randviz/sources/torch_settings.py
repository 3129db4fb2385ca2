"""torch's global switches. They decide which kernels a function runs, so a worker copies them."""

import sys
import warnings
from typing import Any

_CONFIGS = ("torch._inductor.config", "torch._dynamo.config")


def read_torch_settings() -> dict[str, Any]:
    if (torch := sys.modules.get("torch")) is None:
        return {}
    return {
        "default dtype": torch.get_default_dtype(),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "warn only": torch.is_deterministic_algorithms_warn_only_enabled(),
        "matmul precision": torch.get_float32_matmul_precision(),
        # Importing the compiler takes a second, so an unchanged configuration is left out.
        "configs": {
            name: config.save_config()
            for name in _CONFIGS
            if (config := sys.modules.get(name)) and config.codegen_config()
        },
    }


def restore_torch_settings(settings: dict[str, Any]) -> None:
    if not settings:
        return
    import importlib

    import torch

    torch.set_default_dtype(settings["default dtype"])
    if settings["deterministic"]:  # the call takes a second, as it imports the compiler
        torch.use_deterministic_algorithms(True, warn_only=settings["warn only"])
    if settings["matmul precision"] != "highest":
        torch.set_float32_matmul_precision(settings["matmul precision"])
    for name, saved in settings["configs"].items():
        with warnings.catch_warnings():  # it holds deprecated settings that the user never touched
            warnings.simplefilter("ignore", FutureWarning)
            importlib.import_module(name).load_config(saved)
