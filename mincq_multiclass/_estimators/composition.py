"""scikit-learn's conventions for a pool of named voters: parameters, cloning, tags, routing."""

from copy import copy
from typing import Any, ClassVar

from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._pool.folds import is_splitter
from .._pool.voters import is_prefit, list_voters, named_pairs, tags_of


class PoolEstimator(MetaEstimatorMixin, BaseEstimator):
    estimators: Any
    cv: Any

    # The program uses sample weights, and the default folds use groups, whoever else does.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    @property
    def named_estimators(self) -> Bunch:
        """The voters as they were given, by name."""
        return Bunch(**dict(self.estimators))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each voter and its own as `name__param`.

        Under `cv="prefit"` the voters' own parameters are hidden.
        """
        params = super().get_params(deep=deep)
        for name, model in named_pairs(self.estimators) if deep else []:
            params.setdefault(name, model)
            if hasattr(model, "get_params") and not (is_prefit(self.cv) or isinstance(model, type)):
                params.update({f"{name}__{key}": v for key, v in model.get_params().items()})
        return params

    def set_params(self, **params: Any) -> "PoolEstimator":
        """Set parameters, replace or "drop" a voter by name, or set its own as `name__param`.

        Under `cv="prefit"`, setting a voter's own parameter is an error.
        """
        pairs = named_pairs(params.get("estimators", self.estimators))
        names = {name for name, _ in pairs} - super().get_params(deep=False).keys()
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
        if names & params.keys():
            self.estimators = [
                (name, params.pop(name, model) if name in names else model) for name, model in pairs
            ]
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
        inputs = [(t.input_tags, voter.frozen) for voter in voters if (t := tags_of(voter.model))]
        if inputs:
            tags.input_tags.allow_nan = all(t.allow_nan for t, _ in inputs)
            tags.input_tags.sparse = all(t.sparse for t, _ in inputs)
            tags.input_tags.positive_only = any(t.positive_only for t, _ in inputs)
            # A fitted voter's kernel has fixed columns, which an outer split must not cut.
            tags.input_tags.pairwise = any(t.pairwise and not frozen for t, frozen in inputs)
        return tags

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata goes to this estimator, to its unfitted voters and to `cv`."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for voter in list_voters(self.estimators, self.cv):
            if not voter.frozen:
                mapping = MethodMapping().add(caller="fit", callee="fit")
                router.add(method_mapping=mapping, **{voter.name: voter.model})
        if self._cv_routes():
            router.add(cv=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        return router

    def _cv_routes(self) -> bool:
        return is_splitter(self.cv) and hasattr(self.cv, "get_metadata_routing")

    def _route(
        self, sample_weight: Any, groups: Any, fit_params: dict[str, Any]
    ) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
        """Return the fit parameters of each unfitted voter, and those of the splitter."""
        names = [voter.name for voter in list_voters(self.estimators, self.cv) if not voter.frozen]
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        grouped = {} if groups is None else {"groups": groups}
        if not get_config()["enable_metadata_routing"]:
            if fit_params:
                raise ValueError(
                    f"Passing {sorted(fit_params)} to {type(self).__name__}.fit is only supported"
                    " if enable_metadata_routing=True; see sklearn.set_config."
                )
            return dict.fromkeys(names, weighted), grouped
        routed = process_routing(self, "fit", **weighted, **grouped, **fit_params)
        split_params = dict(routed["cv"]["split"]) if self._cv_routes() else grouped
        return {name: dict(routed[name]["fit"]) for name in names}, split_params
