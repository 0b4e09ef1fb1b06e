"""Multi-label voters, which are trained on indicator matrices."""

from typing import Any

from .._io.labels import LabelCoding
from .._io.pairing_check import check_pairing, rows_to_check
from .._io.rows import take
from .._messages import blame
from .._table.targets import Targets
from .._typing import Array
from .adapter import FitParams, VoterAdapter
from .label_groups import LabelGroups
from .label_votes import label_votes, own_label_names
from .voter import Voter


class MultiLabelAdapter(VoterAdapter):
    coding: LabelCoding
    multilabel = True

    def with_voters(
        self, voters: list[Voter], X: Any, targets: Targets
    ) -> tuple[VoterAdapter, list[Voter]]:
        return self, voters

    def check_pairings(self, voters: list[Voter], X: Any, targets: Targets) -> None:
        rows = rows_to_check(targets)
        for voter in voters:
            if voter.frozen:
                with blame(voter.name):
                    self._check_label_order(voter, take(X, rows), targets.y[rows])

    def training_labels(self, y: Array) -> Array:
        return y

    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        model = LabelGroups(voter.model).fit(X, y, **params)
        whole = len(model.groups_) == 1 and not model.is_constant_.any()
        return Voter(voter.name, model.estimators_[0] if whole else model)

    def _read(self, voter: Voter, X: Any) -> Array:
        return label_votes(voter.model, X, len(self.classes), self.soft, self.coding.names)

    def _check_label_order(self, voter: Voter, X: Any, y: Array) -> None:
        """Check a fitted voter on labelled rows, since most keep no names for their labels."""
        names = self.coding.names
        # Probabilities alone cannot tell L labels from L classes, but predictions can.
        votes = label_votes(voter.model, X, len(self.classes), soft=False, names=names)
        if len(votes) == len(y) and set(own_label_names(voter.model) or [None]) != set(names or []):
            remedy = "Give the columns of y the order in which it was trained on them."
            check_pairing(votes, y, self.coding.labels, remedy)
