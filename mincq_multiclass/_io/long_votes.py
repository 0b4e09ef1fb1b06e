"""A long table's votes as sparse votes. They are read as if one voter had cast them all."""

import numpy as np

from .._table.sparse import SparseVotes
from .._table.votes import Entries
from .._typing import Array
from .labels import Coding, LabelCoding
from .long import LongTable, check_size, listed_votes
from .outputs import Output, read_output
from .soft_votes import Scores, within_range


def joint_output(table: LongTable) -> dict[str, Output]:
    """Return all the votes as one output, by the name of their column."""
    votes = listed_votes(table)
    if votes.columns is None:
        return {votes.title: read_output(votes.cells)}
    return {votes.title: Output(votes.cells, votes.columns)}


def scattered_scores(table: LongTable, scores: Scores, coding: Coding) -> SparseVotes:
    """Give the numbers that were read from `joint_output` to their items and voters."""
    votes = listed_votes(table)
    values = within_range(scores.values.astype(float), votes.title)
    codes = scores.codes
    if values.ndim == 1:
        values = np.column_stack([1 - values, values])
        codes = np.arange(2)
    check_size(values.size)

    is_multilabel = isinstance(coding, LabelCoding)
    is_cast = ~np.isnan(values) if is_multilabel else values > 0
    places, columns = np.nonzero(is_cast)
    cast = Entries(votes.items[places], votes.voters[places], codes[columns], values[is_cast])
    hold = SparseVotes.of_labels if is_multilabel else SparseVotes.of_classes
    return hold(cast, table.shape, len(coding.classes), is_hard=bool((cast.shares % 1 == 0).all()))


def scattered_codes(table: LongTable, codes: Array, n_codes: int) -> SparseVotes:
    """Give the code of each row of the frame, or −1 for no vote, to its item and voter."""
    votes = listed_votes(table)
    is_cast = codes >= 0
    shares = np.ones(np.count_nonzero(is_cast))
    cast = Entries(votes.items[is_cast], votes.voters[is_cast], codes[is_cast], shares)
    return SparseVotes.of_classes(cast, table.shape, n_codes)
