"""The package's shape: which module may import which. Imports inside functions and for typing count too."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = "mcbpso_jax"
ROOT = Path(__file__).resolve().parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / PACKAGE).rglob("*.py"))
}
# From the top down. A layer imports only from those after it. "" is the package's own `__init__`.
LAYERS = (
    "__main__", "cli", "demo", "estimators", "export", "compare", "study", "formats", "report",
    "outcomes", "methods",
    "evaluation", "forms", "fitness", "swarm", "learners", "metrics", "survey", "hardware", "options",
    "wording", "safe_write", "structs", "errors", "",
)  # fmt: skip
NUMERICAL = ("swarm", "fitness", "learners", "metrics", "hardware")


def imported_names(module):
    """The full dotted name of everything that a module imports."""
    path = FILES[module]
    folder = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folder[: len(folder) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, (*start, node.module, alias.name))) for alias in node.names)


NAMES = {module: set(imported_names(module)) for module in FILES}
EDGES = {
    (module, name if name in FILES else name.rpartition(".")[0])
    for module, names in NAMES.items()
    for name in names
    if name.split(".")[0] == PACKAGE
}


def layer(module):
    return module.removeprefix(PACKAGE).removeprefix(".").split(".")[0]


def needs(edges):
    graph = {}
    for importer, imported in edges:
        if importer != imported:
            graph.setdefault(importer, set()).add(imported)
    return graph


def test_imports_name_modules_by_their_present_paths():
    assert {edge for edge in EDGES if edge[1] not in FILES} == set()


def test_imports_point_down_the_layers():
    assert {layer(module) for module in FILES} <= set(LAYERS)
    assert [(a, b) for a, b in EDGES if LAYERS.index(layer(a)) > LAYERS.index(layer(b))] == []


def test_no_modules_import_each_other_in_a_cycle():
    TopologicalSorter(needs(EDGES)).prepare()


def test_no_folders_within_a_layer_import_each_other_in_a_cycle():
    folders = {tuple(".".join(module.split(".")[:3]) for module in edge) for edge in EDGES}
    TopologicalSorter(needs(folders)).prepare()


def test_the_numerical_layers_need_no_pandas_even_through_other_modules():
    graph, reached = needs(EDGES), {module for module in FILES if layer(module) in NUMERICAL}
    while new := {other for module in reached for other in graph.get(module, ())} - reached:
        reached |= new
    assert [m for m in reached if any(name.split(".")[0] == "pandas" for name in NAMES[m])] == []


def test_nothing_private_is_imported_from_another_package():
    private = [
        (module, name)
        for module, names in NAMES.items()
        for name in names
        if name.split(".")[0] != PACKAGE
        and any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
    ]
    assert private == []


def test_nothing_is_imported_by_a_string():
    ways = re.compile(r"import_module|__import__|resolve_name|runpy|sys\.(modules|meta_path)")
    assert [module for module, path in FILES.items() if ways.search(path.read_text("utf-8"))] == []
