"""Brings a run file of an earlier format up to date, as plain JSON, before it is validated."""

from typing import Any

from randviz.plan.case import series_key

Json = dict[str, Any]

_REDUCTIONS = ("var", "std", "sum", "mean")  # in format 1, every other operation was a sampler


def migrated(data: Json) -> Json:
    return _from_format_1(data) if data["version"] == 1 else data


def _from_format_1(data: Json) -> Json:
    plan = data["plan"]
    outcomes = [one for part in ("points", "checks", "streams") for one in data.get(part, ())]
    plan["operations"] = {}
    for case in (*plan["cases"], *(outcome["case"] for outcome in outcomes)):
        params = {k: tuple(v) if isinstance(v, list) else v for k, v in case["params"].items()}
        case["series"] = series_key(
            case["op"], case["device"], case["dtype"], case["layout"], params
        )
        plan["operations"][case["op"]] = _description(case["op"], params)
    for check in data.get("checks", ()):
        check["fit"] = _fit(check)
    return data | {"version": 2}


def _description(op: str, params: Json) -> Json:
    first, oracle = ("x", "reference") if op in _REDUCTIONS else ("out", "law")
    signature = f"f({', '.join([first, *params])})"
    return {
        "summary": "",
        "signature": signature,
        "oracle": oracle,
        "defaults": {},
        "builtin": True,
    }


def _fit(check: Json) -> Json:
    """Format 1 has no Fit for a check that did not run, and says `pass` where it cannot tell."""
    if (fit := check.get("fit")) is None:
        where = {key: check["case"][key] for key in ("op", "impl", "device", "dtype", "params")}
        why = f"The check could not run: {check['cause']}"
        return where | {"samples": 0, "verdict": "unchecked", "findings": [why]}
    unsure = fit.get("too_few") and fit["verdict"] != "fail"
    return fit | {"verdict": "inconclusive"} if unsure else fit  # type: ignore[no-any-return]
