"""The layers of docs/architecture.md."""

import ast
from pathlib import Path

import hmmtail

ROOT = Path(hmmtail.__file__).parent
LAYERS = [
    "models",
    "io",
    "sampling",
    "rates",
    "calibration",
    "significance",
    "learn",
    "search",
    "family",
    "hmmer",
    "plot",
    "cli",
]

# Public methods that take a path or draw a picture. Each hands over to a higher layer, which it imports when called.
HANDED_OVER = {
    ("models/background.py", "io"),  # MarkovBackground.fit(path)
    ("models/base.py", "io"),  # Model.save
    ("models/msa.py", "io"),  # MultipleAlignment.save
    ("models/substitution.py", "io"),  # Alignment(matrix=name)
    ("calibration/calibration.py", "plot"),  # Calibration.plot
}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hmmtail"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_no_import_runs_upward():
    upward = {
        (path.relative_to(ROOT).as_posix(), other)
        for height, layer in enumerate(LAYERS)
        for path in (ROOT / layer).rglob("*.py")
        for other in imported_layers(path)
        if other in LAYERS[height + 1 :]
    }
    assert upward == HANDED_OVER
