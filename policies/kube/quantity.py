"""Kubernetes quantities, such as `512Mi`, `1.5G`, `250m` and `1e9`."""

from .fields import Field, Unreadable
from .lazy import lazy_pattern

_QUANTITY = lazy_pattern(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([KMGTPE]i|[numkMGTPE]?)")
_SCALES = {
    **{suffix: 1000.0**power for power, suffix in enumerate([*"num", "", *"kMGTPE"], start=-3)},
    **{f"{suffix}i": 1024.0**power for power, suffix in enumerate("KMGTPE", start=1)},
}


def quantity(field: Field) -> float:
    """Returns the amount in plain units, such as bytes. The field must be set."""
    is_scalar = type(field.value) in (str, int, float)
    if not (match := is_scalar and _QUANTITY.fullmatch(str(field.value))):
        raise Unreadable(field, "a quantity, such as 512Mi")
    return float(match[1]) * _SCALES[match[2]]
