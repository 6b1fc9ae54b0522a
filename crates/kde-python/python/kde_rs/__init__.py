"""Fast kernel density estimation that is right in the far tails.

The estimators follow scikit-learn's conventions, and need no tuning and no scaled
columns. `gaussian_kde` stands in for SciPy's, and `patch_scipy` puts it in its place.

>>> from kde_rs import KernelDensity
>>> kde = KernelDensity(bandwidth=1.0).fit([[0.0], [1.0], [2.0]])
>>> kde.score_samples([[7.0], [50.0]]).round(2).tolist()
[-14.51, -1154.02]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import __version__

if TYPE_CHECKING:
    from ._base import Repair
    from ._classifier import Component, KernelClassifier
    from ._clustering import Cluster, Contour, LevelSetClustering, Peak
    from ._density import KernelDensity, Modes
    from ._grid import Grid
    from ._novelty import NoveltyDetector, Scores
    from ._patch import patch_scipy, unpatch_scipy
    from ._regions import Region, Regions
    from ._scipy import gaussian_kde

__all__ = [
    "Cluster",
    "Component",
    "Contour",
    "Grid",
    "KernelClassifier",
    "KernelDensity",
    "LevelSetClustering",
    "Modes",
    "NoveltyDetector",
    "Peak",
    "Region",
    "Regions",
    "Repair",
    "Scores",
    "__version__",
    "gaussian_kde",
    "patch_scipy",
    "unpatch_scipy",
]

# A name's module is imported on first use, since scikit-learn and SciPy are slow to import.
_NAMES = {
    "_base": ["Repair"],
    "_classifier": ["Component", "KernelClassifier"],
    "_clustering": ["Cluster", "Contour", "LevelSetClustering", "Peak"],
    "_density": ["KernelDensity", "Modes"],
    "_grid": ["Grid"],
    "_novelty": ["NoveltyDetector", "Scores"],
    "_patch": ["patch_scipy", "unpatch_scipy"],
    "_regions": ["Region", "Regions"],
    "_scipy": ["gaussian_kde"],
}

if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                value = getattr(import_module(f".{module}", __name__), name)
                return globals().setdefault(name, value)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
