"""Imports point one way, and the manual lists every public name."""

import ast
import subprocess
import sys
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# From the bottom up. A module may import from its own layer and from those before it.
LAYERS = {
    "randset": [
        "errors types tolerances atomic caching",
        "kernels",
        "geometry",
        "walks",
        "forms",
        "attributes convex polytope constructors relations integrals",
        "approximation random description",
        "inference",
        "files plots",
        "console cli",
    ],
    "curator": [
        "records",
        "privacy",
        "mechanisms",
        "estimands",
        "rdd",
        "models",
        "mappings",
        "studies",
        "releases inference",
        "rdd.checks checks",
        "report",
        "cli",
    ],
}
PUBLIC_MODULES = {"types", "console", "caching"}


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def modules(package):
    """The name and the syntax tree of each module of a package."""
    for path in sorted((ROOT / package).rglob("*.py")):
        if path != ROOT / package / "__init__.py":
            yield ".".join(path.relative_to(ROOT).with_suffix("").parts), parse(path)


def walk(node, deferred):
    """The nodes that run at load time, or with `deferred` also inside functions."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        if deferred or not isinstance(child, ast.FunctionDef):
            yield child
            yield from walk(child, deferred)


def bindings(module, nodes):
    """Each name that an import binds, with the full dotted name of what it imports."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from ((a.asname or a.name, f"{source}.{a.name}") for a in node.names)


def imports(module, tree, deferred):
    """The dotted names that a module imports, and the attributes of them that it uses anywhere."""
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    uses = {(ast.unparse(node.value), node.attr) for node in attributes}
    for bound, name in bindings(module, walk(tree, deferred)):
        yield name
        yield from (f"{name}.{attribute}" for owner, attribute in uses if owner == bound)


@cache
def public_names(package):
    """Where each lazily loaded name of a package is defined."""
    stub = parse(ROOT / package / "__init__.pyi")
    return dict(bindings(f"{package}.__init__", stub.body))


def upward_imports(module, tree):
    """What a module takes from the layers above its own, by where each name is defined."""
    package = module.partition(".")[0]
    layer = {name: rank for rank, names in enumerate(LAYERS[package]) for name in names.split()}

    def rank(name):
        _, *parts = name.split(".")
        return layer.get(".".join(parts[:2]), layer[parts[0]])

    used = {
        public_names(package).get(name.split(".")[1], name)
        for name in imports(module, tree, deferred=False)
        if name.startswith(f"{package}.")
    }
    return sorted(name for name in used if rank(name) > rank(module))


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down(package):
    """A method such as `plot` may defer an import of the layer above, and nothing else may."""
    upward = {module: upward_imports(module, tree) for module, tree in modules(package)}
    assert {module: names for module, names in upward.items() if names} == {}


@pytest.mark.parametrize(
    "code",
    [
        "from randset.files.storage import load",
        "from ..files.storage import load",
        "from randset import load",
        "import randset\nrandset.load",
        "import randset as rs\ndef read(path): return rs.load(path)",
    ],
)
def test_an_upward_import_is_seen_however_it_is_spelled(code):
    tree = ast.parse(code)
    assert upward_imports("randset.random.sets", tree) == ["randset.files.storage.load"]
    assert upward_imports("randset.cli.describe", tree) == []


def test_randset_never_imports_curator():
    for module, tree in modules("randset"):
        used = {name.partition(".")[0] for name in imports(module, tree, deferred=True)}
        assert "curator" not in used, module


def test_curator_uses_only_the_public_names_of_randset():
    public = {*PUBLIC_MODULES, *public_names("randset")}
    for module, tree in modules("curator"):
        names = imports(module, tree, deferred=True)
        assert {name.split(".")[1] for name in names if name.startswith("randset.")} <= public, (
            module
        )
        assert "_batch" not in {getattr(node, "attr", None) for node in ast.walk(tree)}, module


def test_geometry_loads_no_heavy_library():
    code = "import sys, randset as rs; rs.hull, rs.containment; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cvxpy", "matplotlib", "opendp", "pandas", "scipy.stats", "shapely"} & set(loaded)


@pytest.mark.parametrize(
    "name", ["randset", "curator", "curator.models", "curator.rdd", "curator.checks"]
)
def test_every_public_name_loads_and_is_in_the_manual(name):
    package, page = import_module(name), (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for public in package.__all__:
        assert getattr(package, public) is not None
        assert f"`{public}`" in page or f"`{name}.{public}`" in page
