"""What the estimators of `nearkin.sklearn` share: scikit-learn's arguments, in nearkin's terms."""

import warnings
from numbers import Integral
from typing import Any

from joblib import effective_n_jobs

from ._options import Resources

CONSTRAINTS = {"backend": [str], "device": [Integral], "memory": [Integral, str, None]}
_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean", "infinity": "chebyshev"}
_POWERS = {1: "manhattan", 2: "euclidean", float("inf"): "chebyshev"}


def metric_name(metric: Any, p: float | None, metric_params: dict[str, Any] | None) -> str:
    if not isinstance(metric, str):
        raise ValueError("the metric must be one of nearkin's names, not a function or object")
    params = dict(metric_params or {})
    name = _ALIASES.get(metric, metric)
    if name == "minkowski":
        if "p" in params and p is not None:
            message = "Parameter p is found in metric_params, so the argument p is ignored."
            warnings.warn(message, SyntaxWarning, stacklevel=4)
        p = params.pop("p", p)
        if p not in _POWERS:
            raise ValueError(f"the minkowski metric needs p=1, 2 or inf here, not p={p}")
        name = _POWERS[p]
    if any(value is not None for value in params.values()):
        raise ValueError(f"metric_params {sorted(params)} are not supported")
    return name


def resources_of(estimator: Any) -> Resources:
    return {
        "backend": estimator.backend,
        "device": estimator.device,
        "memory": estimator.memory,
        "threads": None if estimator.n_jobs is None else effective_n_jobs(estimator.n_jobs),
    }
