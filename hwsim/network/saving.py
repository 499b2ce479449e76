"""Save a trained network, and load it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from hwsim import plugins
from hwsim.errors import InputError, unknown
from hwsim.network import storage
from hwsim.network.model import Model

GROUP = "hwsim.paradigms"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """See `Model.save`."""
    model._need_one_block("saved")
    plans = {
        name: replace(plan, scales=model._scales[name].anonymous(plan.weights))
        for name, plan in model._plans(intended=True).items()
    }
    content = {
        "parameters": model.get_params(deep=False),
        "learned": model._learned(),
        "arrays": plans,
        "stated_bounds": model._stated,
        "age_s": model.age_s - model._written_s,
    }
    storage.write(path, type(model).__name__, content)


def load(path: str | os.PathLike[str]) -> Model:
    """A network that `save` wrote. The class of a user's own paradigm must be imported first."""
    paradigm, content = storage.read(path, _find)
    try:
        model: Model = paradigm.create(content["parameters"])
        model.__dict__.update(content["learned"])
        model._stated = content["stated_bounds"]
        model._program(content["arrays"])
        model.advance(content["age_s"])
    except (AttributeError, InputError, KeyError, TypeError) as error:
        raise InputError(f"{path} does not hold a whole network: {error}") from None
    return model


def _find(name: str) -> type[Model]:
    # A file chooses among classes that exist already; it never names a module to import.
    for package in {"hwsim"} | {entry.module for entry in plugins.registered(GROUP).values()}:
        getattr(import_module(package), name, None)  # packages import their classes on first use
    known = {cls.__name__: cls for cls in _descendants(Model)}
    if name not in known:
        raise unknown("paradigm", name, known)
    return known[name]


def _descendants(cls: type[Model]) -> Iterator[type[Model]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
