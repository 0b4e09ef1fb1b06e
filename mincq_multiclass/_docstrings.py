"""Entries that several docstrings share, each written once."""

import re
from textwrap import indent
from typing import TypeVar

T = TypeVar("T")

_ENTRIES = {
    "votes": """\
votes : array-like of shape (n_rows, n_voters) or (n_rows, n_voters, n_outputs)
    Class codes, or each voter's class probabilities. Multi-label: each voter's vote in
    [0, 1] for each label.""",
    "y_codes": """\
y : array-like of shape (n_rows,) or (n_rows, n_labels)
    Class codes 0, 1, ..., or an indicator matrix. A code that is no class counts as an
    error, with a warning.""",
    "n_classes": """\
n_classes : int, default=None
    The number of classes, where the votes are codes. None is the largest code plus 1. It is
    at most 1,000,000.""",
    "sample_weight": """\
sample_weight : array-like of shape (n_rows,), default=None
    The weight of each row in every mean.""",
    "X": """\
X : array-like, sparse matrix, frame, dict or list, of n_rows rows
    Anything that the voters accept; after `fit`, they get a frame's columns in the order of
    `feature_names_in_`. With `estimators="precomputed"`, their predictions.""",
    "y": """\
y : array-like of shape (n_rows,) or (n_rows, n_labels)
    Class labels. Multi-label: an indicator matrix of 0 and 1, booleans, or -1 and 1. Of stored
    votes, only the rows that have their label, or all their labels, are used.""",
    "answers": """\
X : frame, LongTable, dict, list of row dicts or array-like, of shape (n_rows, n_voters)
    The voters' answers, matched by name if they have names. A missing value or blank text is
    no answer.""",
    "right_answers": """\
y : array-like of n_rows rows
    Each row's right answer, or a list or set of them; or a tuple of them, unless voters give
    tuples. An empty list says that no voter is right. A row with none given is skipped.""",
    "model": """\
estimator : classifier
    A fitted classifier or pipeline that has `predict_proba` and `classes_`.""",
    "ax": """\
ax : matplotlib Axes, default=None
    Where to draw. None makes a new figure.""",
    "drawn": """\
ax_ : matplotlib Axes
    The axes on which it was drawn.
figure_ : matplotlib Figure
    Their figure.""",
    "ask": """\
ask : callable, default=None
    For a vote of stored predictions: `ask(name, rows)` returns that voter's output on those
    rows of `X`, which can then be anything sliceable, such as prompts. It returns None if the
    voter is down. The name is always text, also where the columns of `fit` were numbers.""",
    "delta": """\
delta : float, default=0.05
    The probability allowed for the guarantee to fail.""",
    "certificate_rows": """\
The rows must be drawn independently from the distribution of interest. The voters must not
have seen them, and they must not have served to choose the pool, the prior or `voting`.
Rows that look seen are refused. Choose one method beforehand: the least of several is no
certificate.""",
    "assume_fresh": """\
assume_fresh : bool, default=False
    Whether you vouch that the rows are fresh, although they look seen. The certificate then
    keeps the sign as its `doubt`. The very rows from which the model was learned are still
    refused.""",
    "estimators": """\
estimators : list of (str, classifier) or "precomputed"
    The voters. Wrap a fitted one in `FrozenEstimator`, or see `cv`; "drop" leaves one out.
    "precomputed" makes X the voters' predictions: a table of labels, or of the second of two
    classes' probabilities; an array of shape (n_rows, n_voters, n_outputs); a dict of each
    voter's output; a frame with (voter, class) columns; or a `LongTable`. A missing vote is an
    abstention.""",
    "voting": """\
voting : {"hard", "soft"}, default="hard"
    Whether voters give labels or probabilities. Soft voting is usually more accurate; under
    it, a voter without `predict_proba` casts a hard vote. Stored predictions count as
    whichever they are.""",
    "weights": """\
weights : array-like of shape (n_voters,), default=None
    The prior, toward which `alpha` pulls the weights; the result is `weights_`. It has a
    value for each item of `estimators`. None is equal weights, or those of the consensus if
    stored hard votes have rows with no label. A voter with prior 0 gets weight 0.""",
    "alpha": """\
alpha : float or "auto", default="auto"
    How hard the weights are pulled toward the prior. 0 gives the least C-bound, and `np.inf`
    keeps the prior, as `VotingClassifier` does. "auto" starts at 0.002, and halves it until
    it costs at most 0.02 of C-bound. It is larger for the classwise calibration of a sparse
    crowd, whose workers each have few labelled votes.""",
    "max_weight": """\
max_weight : float, default=None
    The most weight that one voter may get, from 1/n_voters to 1. Only voters that vote count.""",
    "max_voters": """\
max_voters : int, default=None
    Keep at most this many voters: those whose vote has the least C-bound. The others are as
    if dropped, and are not trained on all rows.
race : bool, default=False
    Whether to stop training the worst voters early. After each fold, once 200 rows have voted,
    only the best third go on, but at least `max_voters`, which must be set. A voter that fails
    on a fold leaves the race, with a warning.""",
    "calibration": """\
calibration : {"auto", "temperature", "classwise"} or None, default="auto"
    How the vote becomes probabilities, learned from the votes that gave the weights. None
    gives the shares of the plain weighted vote. "temperature" sharpens or flattens them, and
    keeps the prediction. "classwise" also learns how far to trust each voter on each class or
    label, from the rows with no label too if votes are hard. It is the most accurate, and calls
    every voter with a positive prior. "auto" is "classwise" for stored hard votes, unless
    `alpha` is infinite, and wherever `decision` is set; otherwise it is None.""",
    "cv": """\
cv : int, float, splitter, list of (train, test) or "prefit", default=None
    The folds on which unfitted voters vote. An int is that many stratified folds. None is
    five, of which large data uses only as many as test 10,000 rows and 200 of every class or
    label value; under 20 rows it keeps the prior. "prefit" says that every voter is fitted.
    A float between 0 and 1 trains each voter only once: that share of the rows, stratified
    or in whole groups, is held out to learn the vote, and the voters are not refitted. With
    under 20 such rows it warns, and keeps the prior. It excludes `race`.""",
    "solver": """\
solver : str, default="auto"
    "auto" uses SciPy's NNLS, and cvxpy if that fails or `max_weight` binds. Any installed
    cvxpy solver of quadratic programs can be named instead, such as "CLARABEL" or "OSQP".""",
    "running": """\
memory : str, path or joblib.Memory, default=None
    Where `fit` caches the voters that it trains and all voters' votes. A search over how the
    votes are combined then trains and asks each voter once per split.
n_jobs : int, default=None
    The number of joblib jobs for training and voting; -1 is all processors.
flatten_transform : bool, default=True
    Under soft voting, whether `transform` returns two dimensions or three.
verbose : bool, default=False
    Whether to show a progress bar while the voters are trained.""",
    "fitted": """\
weights_ : ndarray of shape (n_voters,)
    The learned weights, in the order of `estimators_`. They sum to 1.
named_weights_ : Bunch
    The same weights, by name.
voter_results_ : dict of ndarray
    A row for each voter with a positive prior, for `pandas.DataFrame`. What is not known is NaN
    or None.

    - `name` and `weight`.
    - `risk`: its own error on the labelled rows that it answered (multi-label: Hamming loss),
      with the row weights that gave the weights.
    - `risk_low`, `risk_high`: Wilson's 95% interval for `risk`, unless rows are weighted.
    - `estimated_risk`: for stored hard votes, its mean chance of error over all its votes, by the
      label where there is one, and else by the vote's probabilities.
    - `n_votes`, `n_labelled`: the number of its votes, and of those that have a label.
    - `closest`, `correlation`: the other voter with weight whose margins are most like its own.
    - `coverage`: the weighted share of the rows on which it gave a vote.
    - `n_folds`: the number of folds on which it voted. For a voter that left a race, the
      figures are for those folds.
calibration_ : str or None
    The calibration that was learned: "classwise", "temperature" or None.
omega_ : float
    The ω that was solved for; 2 under the strength program or if nothing was solved.
alpha_ : float
    The α that was used; infinite if nothing was solved.
margin_ : str
    The margin that was solved for, or "prior" if nothing was.
objective_ : float
    The program's optimal value, penalty included; NaN if nothing was solved.
estimators_ : list of classifiers
    The fitted voters, without those dropped. For stored predictions each is "precomputed".
named_estimators_ : Bunch
    The fitted voters by name, with "drop" for those dropped.""",
    "columns": """\
n_features_in_ : int
    The number of columns of `X`, if it has columns.
feature_names_in_ : ndarray of str
    Their names, if it has names.""",
}


def documented(item: T) -> T:
    """Replace each line `{name}` of the docstring by that entry."""
    if item.__doc__:  # python -OO strips it
        item.__doc__ = re.sub(
            r"(?m)^( *)\{(\w+)\}$", lambda line: indent(_ENTRIES[line[2]], line[1]), item.__doc__
        )
    return item
