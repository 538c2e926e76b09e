"""The layers of docs/architecture.md."""

import ast
import graphlib
from pathlib import Path

import hmmtail

ROOT = Path(hmmtail.__file__).parent
LAYERS = [
    "models",
    "io",
    "output",
    "sampling",
    "rates",
    "calibration",
    "significance",
    "learn",
    "search",
    "annotation",
    "family",
    "hmmer",
    "plot",
    "cli",
]

# Public methods that take a path. Each hands over to a reader or a writer, which it imports when called.
HANDED_OVER = {
    ("models.background", "io"),  # MarkovBackground.fit(path)
    ("models.msa", "io"),  # MultipleAlignment.save
    ("models.alignment.substitution", "io"),  # Alignment(matrix=name)
}


def imports(node):
    """The names under hmmtail that are imported when the code runs."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("hmmtail"):
        yield from (f"{node.module}.{alias.name}".removeprefix("hmmtail.") for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


IMPORTS = {module_name(path): set(imports(ast.parse(path.read_text()))) for path in ROOT.rglob("*.py")}


def test_no_import_runs_upward():
    upward = {
        (module, other)
        for height, layer in enumerate(LAYERS)
        for module, names in IMPORTS.items()
        for other in (name.split(".")[0] for name in names)
        if module.split(".")[0] == layer and other in LAYERS[height + 1 :]
    }
    assert upward == HANDED_OVER


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: {name if name in IMPORTS else name.rpartition(".")[0] for name in names}
        for module, names in IMPORTS.items()
    }
    for module, layer in HANDED_OVER:
        graph[module] = {other for other in graph[module] if other.split(".")[0] != layer}
    graphlib.TopologicalSorter(graph).prepare()
