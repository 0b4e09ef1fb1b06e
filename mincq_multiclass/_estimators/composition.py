"""scikit-learn's conventions for a pool of named voters: parameters, cloning, tags, routing."""

from copy import copy, deepcopy
from typing import Any, ClassVar, NamedTuple

from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.metaestimators import available_if

from .._io.names import as_bunch
from .._voters.adapter import FitParams
from .._voters.folds import is_splitter
from .._voters.voter import is_precomputed, is_prefit, list_voters, named_pairs, tags_of


class PoolEstimator(MetaEstimatorMixin, BaseEstimator):
    estimators: Any
    cv: Any

    # The program uses sample weights, and the default folds use groups, whoever else does.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}
    # Left unset, this would stop a routed search; set to False, it would stop `Pipeline.score`.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    @property
    def named_estimators(self) -> Bunch:
        """Voters as they were given, by name."""
        return as_bunch(dict(named_pairs(self.estimators)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each voter and its own as `name__param`.

        Under `cv="prefit"` the voters' own parameters are hidden.
        """
        params = super().get_params(deep=deep)
        if not deep:
            return params
        for name, model in named_pairs(self.estimators):
            params.setdefault(name, model)
            if hasattr(model, "get_params") and not (is_prefit(self.cv) or isinstance(model, type)):
                params.update({f"{name}__{key}": v for key, v in model.get_params().items()})
        return params

    def set_params(self, **params: Any) -> "PoolEstimator":
        """Set parameters, replace or "drop" a voter by name, or set its own as `name__param`.

        Under `cv="prefit"`, setting a voter's own parameter is an error.
        """
        pairs = named_pairs(params.get("estimators", self.estimators))
        names = {name for name, _ in pairs} - self.get_params(deep=False).keys()
        if is_prefit(self.cv) or is_prefit(params.get("cv")):
            for key in params:
                if "__" in key and key.partition("__")[0] in names:
                    raise ValueError(
                        f"Cannot set {key!r}: under cv='prefit' the voters are never refitted,"
                        " and clones share them. To search over pools, wrap the fitted voters in"
                        " FrozenEstimator and leave cv unset."
                    )
        if "estimators" in params:
            self.estimators = params.pop("estimators")
        replaced = {name: params.pop(name) for name in names & params.keys()}
        # A fitted vote shares the voters that came fitted, so only a copy of one may be changed.
        in_use = {id(model) for model in getattr(self, "estimators_", [])}
        changed = {key.partition("__")[0] for key in params if "__" in key}
        for name, model in pairs:
            if name in changed and id(model) in in_use:
                replaced.setdefault(name, deepcopy(model))
        if replaced:
            self.estimators = [(name, replaced.get(name, model)) for name, model in pairs]
        super().set_params(**params)
        return self

    def __sklearn_clone__(self) -> "PoolEstimator":
        if not is_prefit(self.cv):
            return super().__sklearn_clone__()
        # Cloning a voter would unfit it, so the clone shares them.
        empty = copy(self)
        empty.estimators = []
        twin = super(PoolEstimator, empty).__sklearn_clone__()
        twin.estimators = copy(self.estimators)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        voters = list_voters(self.estimators, self.cv)
        inputs = []
        for voter in voters:
            if voter_tags := tags_of(voter.model):
                inputs.append(voter_tags.input_tags)
                # A fitted voter's kernel has fixed columns, which an outer split must not cut.
                tags.input_tags.pairwise |= voter_tags.input_tags.pairwise and not voter.frozen
        if inputs:
            tags.input_tags.allow_nan = all(own.allow_nan for own in inputs)
            tags.input_tags.sparse = all(own.sparse for own in inputs)
            tags.input_tags.positive_only = any(own.positive_only for own in inputs)
        if is_precomputed(self.estimators):
            tags.target_tags.required = False
            tags.input_tags.allow_nan = True
            tags.input_tags.three_d_array = True
            tags.input_tags.string = True
            tags.input_tags.categorical = True
        return tags

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata goes to this estimator, to its unfitted voters and to `cv`."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self._own_request())
        for voter in list_voters(self.estimators, self.cv):
            if not voter.frozen:
                mapping = MethodMapping().add(caller="fit", callee="fit")
                router.add(method_mapping=mapping, **{voter.name: voter.model})
        if self._cv_routes():
            router.add(cv=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        return router

    def _own_request(self) -> MetadataRequest:
        # A new request, since scikit-learn's own holds this estimator, and is deep-copied.
        request = MetadataRequest(owner=type(self).__name__)
        own = super().get_metadata_routing()
        for method in "fit", "score":
            for param, alias in getattr(own, method).requests.items():
                getattr(request, method).add_request(param=param, alias=alias)
        if self._cv_routes() and request.fit.requests["groups"] is True:
            request.fit.add_request(param="groups", alias=False)  # the splitter speaks for itself
        return request

    def _cv_routes(self) -> bool:
        return is_splitter(self.cv) and hasattr(self.cv, "get_metadata_routing")

    def _route(
        self, sample_weight: ArrayLike | None, groups: ArrayLike | None, fit_params: FitParams
    ) -> "Routed":
        names = [voter.name for voter in list_voters(self.estimators, self.cv) if not voter.frozen]
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        grouped = {} if groups is None else {"groups": groups}
        if not get_config()["enable_metadata_routing"]:
            if fit_params:
                raise ValueError(
                    f"Passing {sorted(fit_params)} to {type(self).__name__}.fit is only supported"
                    " if enable_metadata_routing=True; see sklearn.set_config."
                )
            return Routed(sample_weight, dict.fromkeys(names, weighted), grouped)
        routed = process_routing(self, "fit", **weighted, **grouped, **fit_params)
        asked = self._own_request().fit.requests
        own = {key: value for key, value in (weighted | grouped).items() if asked[key] is not False}
        weight = own.pop("sample_weight", None)
        split_params = dict(routed["cv"]["split"]) if self._cv_routes() else own
        return Routed(weight, {name: dict(routed[name]["fit"]) for name in names}, split_params)

    @available_if(lambda self: named_pairs(self.estimators))
    def _sk_visual_block_(self) -> "_SideBySide":
        """Describe a notebook's diagram, with the voters side by side."""
        pairs = named_pairs(self.estimators)
        return _SideBySide([model for _, model in pairs], [name for name, _ in pairs])


class _SideBySide:
    """What scikit-learn's diagrams read of an estimator that draws itself."""

    kind = "parallel"
    dash_wrapped = True

    def __init__(self, estimators: list[Any], names: list[str]) -> None:
        self.estimators = estimators
        self.names = names
        self.name_details = [None] * len(names)

    def __getattr__(self, option: str) -> None:
        """Leave every other option unset, as scikit-learn's releases differ in them."""


class Routed(NamedTuple):
    sample_weight: ArrayLike | None  # for the program
    voters: dict[str, FitParams]  # the fit parameters of each unfitted voter
    splitter: FitParams
