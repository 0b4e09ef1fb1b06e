"""Write docs/api.md from the docstrings. A test fails when the page is out of date."""

import inspect
import re
from pathlib import Path

from mincq_multiclass._program_weights import LearnedWeights
from mincq_multiclass._theory_bounds import MulticlassBounds, MultiLabelBounds
from mincq_multiclass._theory_certificates import Certificate

import mincq_multiclass as package

HEAD = """\
# API reference

<!-- Written by docs/make_api.py from the docstrings. Edit those, and run it. -->

Import every name from `mincq_multiclass`. The [results](#results) are returned, not imported."""


def signature(name: str, function: object) -> str:
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"```\n{name}{inspect.Signature(parameters)}\n```"


def markdown(documented: object) -> str:
    """Convert a numpydoc docstring."""
    summary, *sections = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(documented))
    parts = [summary.strip()]
    for title, body in zip(sections[::2], map(str.strip, sections[1::2]), strict=True):
        if title == "Examples":
            words, _, code = body.partition(">>>")
            body = f"{words}```pycon\n>>>{code}\n```"
        else:
            entries = []
            for entry in re.split(r"\n(?=\S)", body):
                head, _, text = entry.partition("\n")
                names, _, kind = head.partition(" : ")
                entries.append(f"- `{names}`{kind and f' ({kind})'}: {' '.join(text.split())}")
            body = "\n".join(entries)
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def methods(owner: type) -> dict[str, object]:
    """The public methods that this package defines."""
    return {
        name: member
        for name, member in inspect.getmembers(owner, inspect.isroutine)
        if name[0] != "_" and str(getattr(member, "__module__", "")).startswith(package.__name__)
    }


def entry(name: str, item: object, level: int, called: bool = True) -> list[str]:
    return [f"{'#' * level} `{name}`", *([signature(name, item)] if called else []), markdown(item)]


def page() -> str:
    multiclass, multilabel = package.MinCqMulticlassClassifier, package.MinCqMultiLabelClassifier
    shared = {n: m for n, m in methods(multiclass).items() if m == getattr(multilabel, n)}
    parts = [HEAD]
    for name in sorted(
        package.__all__, key=lambda n: (n[:5] != "MinCq", n[0].isupper(), n.lower())
    ):
        item = getattr(package, name)
        parts += entry(name, item, 2, called=item is not package.VacuousBoundWarning)
        for method, function in methods(item).items() if inspect.isclass(item) else []:
            parts += [] if method in shared else entry(f"{name}.{method}", function, 3)
        if item is multilabel:
            parts.append("## Methods of both classifiers")
            parts.append("They also have scikit-learn's `fit_transform` and `set_output`.")
            parts += [part for pair in shared.items() for part in entry(*pair, 3)]
    parts.append("## Results")
    for result in MulticlassBounds, MultiLabelBounds, Certificate, LearnedWeights:
        parts += entry(result.__name__, result, 3, called=False)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
