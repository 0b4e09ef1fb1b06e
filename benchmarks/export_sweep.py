"""Every scikit-learn classifier as a voter in an ONNX export: which agree, and which are named.

Each votes beside naive Bayes, with two classes and three, hard and soft, and with labels that are
text or codes. `export_onnx` checks it on some rows. A graph that passes in silence is then compared
with Python on fresh ones.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
from onnxruntime import InferenceSession
from report import print_table
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

from mincq_multiclass import MinCqMulticlassClassifier, export_onnx

CASES = list(product([2, 3], ["hard", "soft"], ["text", "codes"]))
MULTI_OUTPUT_ONLY = {"ClassifierChain", "MultiOutputClassifier"}
AGREES = "agrees"
SILENT = "SILENTLY WRONG"


def classifiers() -> Iterator[tuple[str, object]]:
    members = [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=3))]
    for name, kind in all_estimators("classifier"):
        if name == "StackingClassifier":
            yield name, kind(members)
        elif name == "VotingClassifier":
            yield name, kind(members, voting="soft", flatten_transform=False)
        elif name.startswith(("OneVs", "OutputCode", "SelfTraining", "Fixed", "Tuned")):
            yield f"{name}(LogisticRegression())", kind(LogisticRegression())
        elif name == "RadiusNeighborsClassifier":
            yield name, kind(radius=4, outlier_label="most_frequent")
        elif name == "CategoricalNB":
            yield name, kind(min_categories=20)
        elif name not in MULTI_OUTPUT_ONLY:
            yield name, kind()
    for loss in "log_loss", "modified_huber":
        yield f'SGDClassifier(loss="{loss}")', SGDClassifier(loss=loss)
    for kind in OneVsRestClassifier, OneVsOneClassifier:
        yield f"{kind.__name__}(LinearSVC())", kind(svm.LinearSVC())
    for kind in svm.SVC, svm.NuSVC:
        if "probability" in kind().get_params():
            yield f"{kind.__name__}(probability=True)", kind(probability=True)


def rows_for(name: str, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Features that every classifier takes: none is negative, and some need counts or bits."""
    X, y = make_classification(
        2400, 6, n_informative=5, n_redundant=0, n_classes=n_classes, flip_y=0.1, random_state=0
    )
    if name != "BernoulliNB":
        X -= X.min(axis=0)
    return X.round() if name == "CategoricalNB" else X, y


def outcome(name: str, model: object, n_classes: int, voting: str, labels: str) -> str:
    X, y = rows_for(name, n_classes)
    y = np.array(["b", "c", "a"])[y] if labels == "text" else y
    train, checked, fresh = np.split(X.astype(np.float32), [400, 1400])
    seeds = {key: 0 for key in model.get_params() if key.endswith("random_state")}
    voters = [("tried", clone(model).set_params(**seeds)), ("bayes", GaussianNB())]
    vote = MinCqMulticlassClassifier(voters, voting=voting, weights=[3, 2], alpha=np.inf)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            vote.fit(train, y[:400]).predict(checked)
        except ValueError:
            return "does not apply"
        try:
            exported = export_onnx(vote, checked)
        except (NotImplementedError, ValueError) as error:
            if "'tried'" not in str(error):
                return f"NOT NAMED: {error}"
            if isinstance(error, NotImplementedError):
                return "not converted"
            return "cannot be run" if "cannot be run" in str(error) else "wrong"
        if any("rounding is the cause" in str(warning.message) for warning in caught):
            return "rounding"
        found, p = InferenceSession(exported.SerializeToString()).run(None, {"X": fresh})
        is_close = (np.abs(p - vote.predict_proba(fresh)) <= 1e-3).all(axis=1)
        n_different = np.count_nonzero((found != vote.predict(fresh)) | ~is_close)
    return f"{SILENT} on {n_different} of {len(fresh)} rows" if n_different else AGREES


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # classifiers on their way out are tried too
    table = {name: [outcome(name, model, *case) for case in CASES] for name, model in classifiers()}
    header = ["voter", *(", ".join(map(str, case)) for case in CASES)]
    print_table("Each voter's export", header, ([name, *row] for name, row in table.items()))
    counts = Counter(cell for row in table.values() for cell in row)
    print_table(f"All cases of {len(table)} voters", ["outcome", "cases"], counts.most_common())
