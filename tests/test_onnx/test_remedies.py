"""Inputs that a graph cannot take as Python does: the message names them, and its remedy works."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mincq_multiclass import MinCqMulticlassClassifier, export_onnx

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
Y = np.arange(300) % 3
NOISE = np.random.default_rng(0).normal(size=300)
either_place = pytest.mark.parametrize("place", ["in a voter", "in a frozen voter", "before"])


def fitted(step, place, X):
    voter = LogisticRegression() if place == "before" else make_pipeline(step, LogisticRegression())
    if place == "in a frozen voter":
        voter = FrozenEstimator(voter.fit(X, Y))
    vote = MinCqMulticlassClassifier([("linear", voter)], voting="soft", alpha=np.inf)
    return (make_pipeline(step, vote) if place == "before" else vote).fit(X, Y)


@either_place
@pytest.mark.parametrize("kind", [TfidfVectorizer, CountVectorizer])
def test_a_missing_locale(kind, place):
    texts = ["good thing", "bad thing", "other stuff"] * 100
    model = fitted(kind(), place, texts)
    remedy = f'options={{{kind.__name__}: {{"locale": "C"}}}}'
    with pytest.raises(ValueError, match=remedy) as caught:
        export_onnx(model, texts, options={kind: {"locale": "no_SUCH.locale"}})
    assert "LogisticRegression" not in str(caught.value)
    assert export_onnx(model, texts, options={kind: {"locale": "C"}}).graph.node


@either_place
def test_gaps_in_a_text_column(place):
    frame = pd.DataFrame({"size": NOISE, "colour": pd.Series(["red", "blue", np.nan] * 100)})
    step = make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(handle_unknown="ignore"), ["colour"])
    )
    with pytest.raises(ValueError, match=r"ColumnTransformer.*\['colour'\] have gaps.*Fill them"):
        export_onnx(fitted(step, place, frame), frame)
    filled = frame.fillna("missing")
    assert export_onnx(fitted(step, place, filled), filled).graph.node


@either_place
def test_one_gap_in_a_text_column_is_refused(place):
    frame = pd.DataFrame({"colour": pd.Series(["red", "blue", np.nan] * 100)})
    step = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    rows = pd.concat([frame.dropna(), frame[2:3]])
    with pytest.raises(ValueError, match=r"\(1 of 201\).*\['colour'\] have gaps"):
        export_onnx(fitted(step, place, frame), rows)


@either_place
def test_numbers_that_float32_cannot_hold(place):
    X = np.c_[NOISE, 1.7e9 + 30 * (Y + NOISE[::-1])]
    with pytest.raises(ValueError, match=r"StandardScaler.*columns \[1\].*Subtract an offset"):
        export_onnx(fitted(StandardScaler(), place, X), X)
    X[:, 1] -= 1.7e9
    assert export_onnx(fitted(StandardScaler(), place, X), X).graph.node


def test_a_column_of_dates_is_named_and_may_be_left_out():
    X = pd.DataFrame({"size": Y + NOISE, "created": pd.Timestamp("2020")})
    model = fitted(make_column_transformer((StandardScaler(), ["size"])), "before", X)
    with pytest.raises(NotImplementedError, match=r"columns \['created'\].*leave them out"):
        export_onnx(model, X)
    assert [own.name for own in export_onnx(model, X[["size"]]).graph.input] == ["size"]


def test_unsigned_labels_are_named_as_the_cause():
    X = (Y + NOISE)[:, None]
    vote = MinCqMulticlassClassifier([("bayes", GaussianNB())], voting="soft")
    with pytest.raises(NotImplementedError, match=r"'bayes'.*unsigned.*int64"):
        export_onnx(vote.fit(X, Y.astype("uint8")), X)
    assert export_onnx(vote.fit(X, Y.astype("int64")), X).graph.output
