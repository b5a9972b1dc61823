"""Every public name has an example and a return type, and the examples print what they show."""

import doctest
import inspect
import os
import re
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import curator
import randset as rs

ROOT = Path(__file__).resolve().parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("randset", "curator")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (rs, curator, curator.models, curator.rdd, curator.checks)
    for name in package.__all__
    if callable(getattr(package, name))
}
MAIN_CLASSES = rs.Polytope, rs.PolytopeArray, rs.RandomSet, curator.DecisionMapping
# Methods that other modules call, and users do not.
INTERNAL = {"RandomSet.draw", "DecisionMapping.combine", "Estimand.in_every_group"}


def functions_of(cls):
    """The methods, operators and properties that this project gives a class."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        for wrapped in "fget", "func", "__func__":
            member = getattr(member, wrapped, member)
        is_ours = inspect.isfunction(member) and member.__module__.startswith(
            ("randset", "curator")
        )
        if is_ours and (not name.startswith("_") or name.endswith("__")):
            yield name, member


def is_generated(method):
    """Whether a dataclass or Python wrote it, so that it has no source to annotate."""
    file = inspect.unwrap(method).__code__.co_filename
    return file.startswith("<") or method.__name__ == "__annotate__"


def lacks_a_return_type(function):
    annotation = inspect.signature(function).return_annotation
    return annotation is inspect.Signature.empty or re.fullmatch(r"(typing\.)?Any", str(annotation))


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    docstrings = [
        each for each in doctest.DocTestFinder().find(import_module(name)) if each.examples
    ]
    assert docstrings
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for docstring in docstrings:
        # A reader has neither the module's names nor the files of another example.
        docstring.globs = {"__name__": "__main__"}
        (tmp_path / docstring.name).mkdir()
        monkeypatch.chdir(tmp_path / docstring.name)
        assert not runner.run(docstring).failed
        plt.close("all")
    assert not list(Path(os.environ["XDG_DATA_HOME"]).iterdir()), "an example used the real ledger"


def test_every_public_name_has_an_example():
    missing = [name for name, each in PUBLIC.items() if ">>> " not in (each.__doc__ or "")]
    assert missing == []


@pytest.mark.parametrize("cls", MAIN_CLASSES)
def test_the_main_methods_have_examples(cls):
    missing = {
        method.__qualname__
        for name, method in functions_of(cls)
        if not name.startswith("_") and callable(getattr(cls, name))
        if ">>> " not in (method.__doc__ or "")
    }
    assert missing <= INTERNAL


def test_no_public_function_returns_any():
    functions = [each for each in PUBLIC.values() if inspect.isfunction(each)]
    for cls in filter(inspect.isclass, PUBLIC.values()):
        functions += [each for _, each in functions_of(cls) if not is_generated(each)]
    assert {each.__qualname__ for each in functions if lacks_a_return_type(each)} <= INTERNAL
