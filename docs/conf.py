"""The settings of the documentation site. docs/contributing.md has the command that builds it."""

import re
from pathlib import Path

from sphinx.application import Sphinx
from sphinx_gallery.sorting import ExplicitOrder

import mincq_multiclass

project = html_title = "mincq_multiclass"
release = mincq_multiclass.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
smartquotes = False  # quoted values must paste into code

html_theme = "pydata_sphinx_theme"
# These pages belong to no section, so they need no left sidebar.
_STANDALONE_PAGES = [
    "index",
    "pitfalls",
    "theory",
    "benchmarks",
    "data",
    "changelog",
    "contributing",
]
html_sidebars = {page: [] for page in _STANDALONE_PAGES}
html_theme_options = {
    "header_links_before_dropdown": 7,
    "navbar_align": "left",
    # The guide and the gallery get no right sidebar, as two leave too little width for their code.
    "secondary_sidebar_items": {page: ["page-toc"] for page in [*_STANDALONE_PAGES, "generated/*"]},
}
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_copyright = html_show_sourcelink = False

_COMBINE = ["replace_voting", "omega", "race", "blend", "abstentions", "multilabel", "answers"]
_JUDGE = ["crowd", "jury"]
_DECIDE = ["probabilities", "decision", "rare_class"]
_CERTIFY = ["certify", "decide_where_certified", "screening", "review_queue"]
_SERVE = ["budget", "cascade"]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"quickstart\.py",
    "within_subsection_order": ExplicitOrder(
        [f"plot_{name}.py" for name in _COMBINE + _JUDGE + _DECIDE + _CERTIFY + _SERVE] + ["*"]
    ),
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
}
# The order above is an object, which Sphinx cannot cache.
suppress_warnings = ["config.cache"]


def _adapt(app: Sphinx, page: str, source: list[str]) -> None:
    """The pages are written for the repository. Put the README first, and link to the gallery."""
    if page == "index":
        readme = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")
        source[0] = readme.replace("](docs/", "](") + "\n" + source[0]
    source[0] = re.sub(r"\]\((?:\.\./)?examples/(plot_\w+)\.py\)", r"](gallery/\1.rst)", source[0])
    source[0] = re.sub(r"\]\((?:\.\./)?examples/\)", "](gallery/index.rst)", source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _adapt)
