"""Puts our `gaussian_kde` in the place of SciPy's, and takes it out again."""

import inspect
import sys
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import scipy.stats
from scipy.stats._kde import gaussian_kde as scipys_kde

from ._scipy import gaussian_kde

# The modules that had our class before the patch, which are to keep it afterwards.
_own_users: set[str] = set()


def patch_scipy() -> AbstractContextManager[object]:
    """Makes `scipy.stats.gaussian_kde` ours, and so speeds up seaborn and pandas.

    It also reaches the modules that have already imported that name. `unpatch_scipy`
    undoes it, and so does the end of the block in `with patch_scipy():`.

    >>> import scipy.stats
    >>> with patch_scipy():
    ...     print(scipy.stats.gaussian_kde.__module__)
    kde_rs._scipy
    """
    undo = ExitStack()
    if scipy.stats.gaussian_kde is not gaussian_kde:
        _own_users.clear()
        _own_users.update(_modules_with(gaussian_kde))
        for name, module in _modules_with(scipys_kde).items():
            # Pickle looks for SciPy's class in the module that defines it.
            if name != scipys_kde.__module__:
                module.gaussian_kde = gaussian_kde
        undo.callback(unpatch_scipy)
    return undo


def unpatch_scipy() -> None:
    """Undoes `patch_scipy`. Estimates and subclasses that were made meanwhile stay ours."""
    if scipy.stats.gaussian_kde is gaussian_kde:
        for name, module in _modules_with(gaussian_kde).items():
            if name not in _own_users and name != __package__:
                module.gaussian_kde = scipys_kde


def _modules_with(kde: type) -> dict[str, Any]:
    """The loaded modules whose `gaussian_kde` is this class. Looking runs none of their code."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if inspect.getattr_static(module, "gaussian_kde", None) is kde
    }
