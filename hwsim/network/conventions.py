"""scikit-learn's conventions, for classes that only declare their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator

_STARTS = ("fit", "partial_fit", "design", "wire")


@dataclass_transform(kw_only_default=True, eq_default=False)
class Declared(BaseEstimator):  # type: ignore[misc]
    """Gives each subclass a constructor that only stores its fields.

    If a method that starts afresh fails, the estimator stays as it was.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        dataclass(eq=False, repr=False, kw_only=True)(cls)
        for name in vars(cls).keys() & _STARTS:
            setattr(cls, name, _all_or_nothing(vars(cls)[name]))
        super().__init_subclass__(**options)


def _all_or_nothing(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        if method.__name__ == "partial_fit" and self.__sklearn_is_fitted__():
            return method(self, *arguments, **options)  # what chips have learned cannot be undone
        before = dict(vars(self))
        try:
            return method(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded
