"""How each preset differs from the declared defaults."""

from typing import Any

_NOTHING_FITTED = dict.fromkeys(
    ("context", "gaze", "person", "vehicle", "animal", "thing", "backdrop", "popout", "motion", "likeness", "nearness"),
    0.0,
)
_PUBLISHED: dict[str, Any] = {
    "segmentation": {
        "sample_rate": 0.04,
        "cut": 0.5,
        "texture_weight": 1.0,
        "outlier": 0.0,
        "reach": 0.0,
        "min_area": 0.005,
        "keep_contrast": 0.0,
        "alike": 7.0,
        "weak_border": 5.5,
    },
    "weights": _NOTHING_FITTED | {"foreground": 1.0, "contrast": 0.5, "hue": 0.3, "location": 0.3, "size": 0.3},
    "ranking": {"combine": "mean", "unit": "regions", "threshold": 0.5, "fixations": 5},
    "contours": {"method": "local-oed", "shortest": 3},
    "tracking": {"enabled": False},
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "published": _PUBLISHED,
    "osberger": _PUBLISHED
    | {
        "weights": _NOTHING_FITTED | dict.fromkeys(("grey_contrast", "size", "shape", "centre", "border"), 1.0),
        "ranking": _PUBLISHED["ranking"] | {"combine": "squares", "full_size": 0.01},
    },
    "faces": {
        "segmentation": {"sample_rate": 0.015, "outlier": 0.0, "min_area": 0.004},
        "weights": _NOTHING_FITTED | {"face": 8.0},
        "ranking": {"unit": "heads", "bias": -2.2, "threshold": 0.45},
        "contours": {"method": "local-oed", "shortest": 3},
        "tracking": {"linger_s": 0.25},
        "crops": {"padding": 1.75},
    },
    "monitor": {
        "segmentation": {"sample_rate": 0.018},
        "weights": _NOTHING_FITTED | {"change": 12.0, "context": 1.5, "person": 1.0, "vehicle": 1.0, "likeness": 2.0},
        "tracking": {"fixed_camera": True},
        "ranking": {"bias": -7.5, "threshold": 0.5, "fixations": 16, "closer_looks": 16, "seam": 0.15},
        "events": {"min_area": 0.0003},
    },
}
