"""The README, the manual, the docstrings and the examples all run, and say what is so."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from voters import pool

import mincq_multiclass as package

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(package.__path__, "mincq_multiclass.")]
SOURCES = sorted(Path(package.__file__).parent.rglob("*.py"))
OWN_NAMES = {
    name
    for path in SOURCES
    for name in re.findall(
        r"(?:def |^ +(?:self\.)?)(_\w+)(?=: | = |\(self|\(cls|\(\n)", path.read_text("utf-8"), re.M
    )
}
OWN_OBJECTS = "self", "cls", "super()", "pruned", "last", "long_table"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(path, capsys, monkeypatch):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gcf()))
    runpy.run_path(str(path), run_name="__main__")
    if path.stem.startswith("plot_"):
        shown[0].canvas.draw()
        assert shown[0].axes[0].has_data()
    else:
        assert "With 95% confidence" in capsys.readouterr().out


@pytest.mark.parametrize(
    "path", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_code_in_pages_runs(path, capsys):
    # scikit-learn 1.6 takes LightGBM's own column names for the user's.
    warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")
    page, names = path.read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["vote"].weights_.sum() == pytest.approx(1)
    printed = capsys.readouterr().out
    assert all(shown in printed for shown in re.findall(r"```text\n(.*?)```", page, re.DOTALL))


def test_docstring_examples_hold():
    results = [doctest.testmod(importlib.import_module(m)) for m in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted > 0 for result in results) >= 8


def test_docstrings_name_every_parameter_and_attribute(data, label_data):
    names = {
        item: set(inspect.signature(item).parameters)
        for item in (getattr(package, name) for name in package.__all__)
        if item is not package.VacuousBoundWarning
    }
    for kind, (X, y) in [
        (package.MinCqMulticlassClassifier, data),
        (package.MinCqMultiLabelClassifier, label_data),
    ]:
        names[kind] |= {name for name in vars(kind(pool()[1:]).fit(X, y)) if name.endswith("_")}
    vote = package.MinCqMulticlassClassifier(pool()[1:], voting="soft").fit(*data)
    for wrapper in [
        package.CascadeClassifier(vote, max_disagreement=0),
        package.CertifiedThresholdClassifier(vote.estimators_[0], min_recall=0.5),
    ]:
        names[type(wrapper)] |= {name for name in vars(wrapper.fit(*data)) if name.endswith("_")}
    panel = package.MinCqAnswerEnsemble().fit({"large": [1, 2], "small": [1, 3]}, [1, 2])
    names[type(panel)] |= {name for name in vars(panel) if name.endswith("_")}
    frame = pd.DataFrame({"task": [1, 2], "worker": ["ann", "bo"], "label": ["cat", "dog"]})
    table = package.LongTable(frame, item="task", voter="worker", vote="label")
    names[type(table)] |= {name for name in dir(table) if not name.startswith("_")}
    for kind in list(names):
        for name in "fit", "predict", "score", "cbound_score", "certify", "from_estimator":
            if method := getattr(kind, name, None):
                names[method] = set(inspect.signature(method).parameters) - {"self"}
    for item, expected in names.items():
        heads = re.findall(r"^\**(\w+) : .*\n    \S", inspect.getdoc(item), re.MULTILINE)
        assert {name for name in expected if not name.startswith("_")} <= set(heads)


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (\w+)$", page, re.MULTILINE)) == sorted(package.__all__)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(path):
    links = re.findall(r"\]\(([^)#:]+)[)#]", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


@pytest.mark.parametrize("module", MODULES)
def test_nothing_private_of_another_package_is_imported_or_used(module):
    assert foreign_private_names(inspect.getsource(importlib.import_module(module))) == set()


def foreign_private_names(source):
    """Private names that are imported from outside, or read from an object other than `self`."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and not node.level:
            found |= {*node.module.split("."), *(alias.name for alias in node.names)}
        elif isinstance(node, ast.Import):
            found |= {part for alias in node.names for part in alias.name.split(".")}
        elif isinstance(node, ast.Attribute):
            is_own = ast.unparse(node.value) in OWN_OBJECTS
            if not (is_own and node.attr in OWN_NAMES):
                found.add(node.attr)
    allowed = {"_safe_indexing", "_replace", "_asdict", "_getframe", "_note"}
    return {name for name in found if re.fullmatch(r"_[^_].*", name)} - allowed


def test_a_private_call_would_be_caught():
    source = "VotingClassifier([])._sk_visual_block_(); self._validate_params(); import a._b"
    assert foreign_private_names(source) == {"_sk_visual_block_", "_validate_params", "_b"}


def test_only_the_estimators_read_their_private_state():
    outside = [path for path in SOURCES if "_estimators" not in path.parts]
    pattern = re.compile(r"\._(record|vote)\b(?! import)")
    assert [path.name for path in outside if pattern.search(path.read_text("utf-8"))] == []
