"""Access to matplotlib, which is optional."""

from typing import Any


def axes_or_new(ax: Any, height: float) -> Any:
    """Return `ax`, or the axes of a new figure that is `height` inches tall."""
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which is in this package's 'plot' extra."
            " Install it with: pip install matplotlib"
        ) from error
    return plt.subplots(figsize=(6.4, height), layout="constrained")[1]
