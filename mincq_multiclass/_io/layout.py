"""What `fit` found stored predictions to mean, so that later ones are read in the same way."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from .._messages import listed
from .keys import label_key
from .long import LongTable
from .names import voter_key
from .outputs import ABSENT, LONG_TABLE_HINT, WideTable


@dataclass(frozen=True)
class Layout:
    """How the X of `fit` was read. Pickles hold its fields as a dict."""

    names: list[str]  # the voters, in order
    named: bool  # whether X gave those names
    long: bool = False  # whether X was a `LongTable`
    silent: list[str] = field(default_factory=list)  # the voters with no vote, which may be absent
    always_voted: list[str] = field(default_factory=list)
    sparse: bool = False  # whether most votes were missing, as in a crowd whose workers change

    # The voters that give one number a row: the probability of the second of two classes.
    probabilities: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)  # those that give one for each class
    # For each voter with named columns, the label that each stands for.
    columns: dict[str, dict[str, Hashable]] = field(default_factory=dict)
    # The voters that have other labels than y, and what they answer for each class.
    recoded: list[str] = field(default_factory=list)
    own_labels: list[Hashable] = field(default_factory=list)
    # The answers known to be no class; None if no further class can occur.
    non_classes: list[Hashable] | None = None
    tagged: list[str] = field(default_factory=list)  # the voters that give lists of tags
    other_tags: list[Hashable] | None = None  # their tags in `fit` that are no label
    tuple_answers: bool = False  # whether a tuple is one free-text answer

    def find_voters(self, X: WideTable, wanted: list[str]) -> list[int]:
        """Find the wanted voters in X. One that may be left out, and is, is `ABSENT`."""
        names = self.names_in(X)
        positions = {name: j for j, name in enumerate(names)}
        silent = set(self.silent)
        missing = [name for name in wanted if name not in positions and name not in silent]
        is_any_known = self.sparse or not names or not positions.keys().isdisjoint(self.names)
        if X.long is not None:
            self._check_keys([names], wanted)
        elif X.records is not None and is_any_known:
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
        elif self.sparse and (extra := self._unknown(X)):
            raise ValueError(
                f"X has the columns {listed(extra)}, which fit never saw. A column may hold the"
                " truth itself, so it never votes. If they are new workers, pass a LongTable;"
                " if not, leave them out."
            )
        return [positions.get(name, ABSENT) for name in wanted]

    def newcomers(self, X: Any) -> list[str]:
        """List the voters of a long table, or of a crowd's row dicts, that `fit` never saw."""
        if not (isinstance(X, LongTable) or self.sparse):
            return []
        wide = WideTable(X, as_written=True) if isinstance(X, LongTable | list | tuple) else None
        if wide is None or not (wide.long or wide.records):
            return []
        self._check_spelling(self.names_in(wide))
        return self._unknown(wide)

    def with_newcomers(self, names: list[str]) -> "Layout":
        """Add voters, which are read as all the others are, if those are read alike."""

        def extended(group: list[str]) -> list[str]:
            return group + names if len(group) == len(self.names) else group

        layout = replace(self, names=self.names + names, silent=self.silent + names)
        return replace(layout, recoded=extended(self.recoded), tagged=extended(self.tagged))

    def read_alike(self, model: str, names: list[str]) -> "Layout":
        """Have the outputs of these voters read as that of the voter `model` is."""
        return replace(
            self,
            probabilities=names if model in self.probabilities else [],
            columns=dict.fromkeys(names, self.columns[model]) if model in self.columns else {},
            tagged=names if model in self.tagged else [],
        )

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

    def _unknown(self, X: WideTable) -> list[str]:
        known = set(self.names)
        return [name for name in self.names_in(X) if name not in known]

    def _check_spelling(self, names: list[str]) -> None:
        """Refuse voters that are mostly those of `fit` in another spelling, as 7 is for "007"."""
        unknown = set(names).difference(self.names)
        absent = {label_key(name) for name in set(self.names).difference(names)} if unknown else ()
        respelt = sorted(name for name in unknown if label_key(name) in absent)
        if 2 * len(respelt) > len(names):
            raise ValueError(
                f"X has the voters {listed(respelt)}, whose ids fit saw in another spelling, such"
                f" as {self.names[:3]}. Ids must match exactly, so read them as text."
            )

    def _check_keys(self, records: Iterable[Iterable[Hashable]], wanted: list[str]) -> None:
        """Refuse a row in which a voter that never abstained may stand under another name."""
        known = set(map(voter_key, self.names))
        expected = set(map(voter_key, set(self.always_voted).intersection(wanted)))
        for given in {tuple(record) for record in records} if expected else ():
            keys = set(map(voter_key, given))
            if keys - known and expected - keys:
                raise ValueError(
                    f"X has the unknown keys {listed(sorted(keys - known))}, and lacks the"
                    f" voters {listed(sorted(expected - keys))}, which always voted in fit. Rename"
                    " the keys; or, if those voters gave no answer, give them None."
                )
