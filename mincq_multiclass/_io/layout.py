"""What `fit` found stored predictions to mean, so that later ones are read in the same way."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .._messages import listed
from .names import voter_key
from .outputs import ABSENT, LONG_TABLE_HINT, WideTable


@dataclass(frozen=True)
class Layout:
    """How the X of `fit` was read. Pickles hold its fields as a dict."""

    names: list[str]  # the voters, in order
    named: bool  # whether X gave those names
    silent: list[str] = field(default_factory=list)  # the voters with no vote, which may be absent
    always_voted: list[str] = field(default_factory=list)
    sparse: bool = False  # whether most votes were missing, as in a crowd whose workers change

    # The voters that give one number a row: the probability of the second of two classes.
    probabilities: list[str] = field(default_factory=list)
    # For each voter with named columns, the label that each stands for.
    columns: dict[str, dict[str, Hashable]] = field(default_factory=dict)
    # The voters that have other labels than y, and what they answer for each class.
    recoded: list[str] = field(default_factory=list)
    own_labels: list[Hashable] = field(default_factory=list)
    # The answers known to be no class; None if no further class can occur.
    non_classes: list[Hashable] | None = None
    tagged: list[str] = field(default_factory=list)  # the voters that give lists of tags
    tuple_answers: bool = False  # whether a tuple is one free-text answer

    def find_voters(self, X: WideTable, wanted: list[str]) -> list[int]:
        """Find the wanted voters in X. One that may be left out, and is, is `ABSENT`."""
        names = self.names_in(X)
        positions = {name: j for j, name in enumerate(names)}
        silent = set(self.silent)
        missing = [name for name in wanted if name not in positions and name not in silent]
        is_any_known = self.sparse or not names or not positions.keys().isdisjoint(self.names)
        if X.records is not None and is_any_known:
            self._check_keys(X.records, wanted)
        elif missing:
            hint = " If they gave no answer, add a column of missing values for each."
            if not self.named:
                hint = " fit had no names, so pass X.to_numpy(), with the voters in its order."
            elif positions.keys().isdisjoint(self.names):
                hint = LONG_TABLE_HINT
            raise ValueError(
                f"The voters {listed(missing)} are needed, but X has only {listed(names)}.{hint}"
            )
        return [positions.get(name, ABSENT) for name in wanted]

    def names_in(self, X: WideTable) -> list[str]:
        """List the name that each voter of X had in `fit`. An array goes by position."""
        known = set(self.names)
        if X.given_names is not None and known.issuperset(X.names):
            return X.names
        by_key = {voter_key(name): name for name in self.names}
        if X.given_names is not None or (X.is_frame and all(map(str.isdigit, by_key))):
            taken = known.intersection(X.names) if X.given_names is not None else set()
            by_key = {key: name for key, name in by_key.items() if name not in taken}
            return [n if n in taken else by_key.get(voter_key(n), n) for n in X.names]
        if len(X.names) != len(self.names):
            raise ValueError(
                f"X has {len(X.names)} voters, but fit had {len(self.names)}. Voters with no names"
                " are matched by position."
            )
        return self.names

    def _check_keys(self, records: list[dict[Hashable, object]], wanted: list[str]) -> None:
        """Refuse a row in which a voter that never abstained may stand under another name."""
        known = set(map(voter_key, self.names))
        expected = set(map(voter_key, set(self.always_voted).intersection(wanted)))
        for given in {tuple(record) for record in records} if expected else ():
            keys = set(map(voter_key, given))
            if keys - known and expected - keys:
                raise ValueError(
                    f"A row has the unknown keys {listed(sorted(keys - known))}, and lacks the"
                    f" voters {listed(sorted(expected - keys))}, which always voted in fit. Rename"
                    " the keys; or, if those voters gave no answer, give them None."
                )
