"""
See where each margin is positive
=================================

There are three classes, and class 0 is true. Each point of the triangle is a vote: the nearer a
corner, the larger that class's share.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

corners = np.array([[0.5, 3**0.5 / 2], [0, 0], [1, 0]])
x, y = np.meshgrid(np.linspace(0, 1, 600), np.linspace(0, corners[0, 1], 520))
first = y / corners[0, 1]
V = np.array([first, 1 - x - first / 2, x - first / 2])

margins = {
    "margin > 0\nthe vote is right": V[0] - V[1:].max(axis=0),
    "strength over class 1 > 0\nit must hold for each rival": V[0] - V[1],
    "ω-margin > 0, ω = 2\nenough to be right": V[0] - 1 / 2,
    "ω-margin > 0, ω = 3\nneeded to be right": V[0] - 1 / 3,
}
# The edge of the region where the vote is right: two ties, which meet at the centre.
edge = np.array([[1 / 2, 1 / 2, 0], [1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, 1 / 2]]) @ corners

figure, axes = plt.subplots(1, 4, figsize=(10, 2.9), layout="constrained")
for ax, (title, margin) in zip(axes, margins.items(), strict=True):
    positive = np.ma.masked_where(V.min(axis=0) < 0, margin > 0)
    colors = ListedColormap(["0.92", "#7fb3dc"])
    ax.imshow(positive, cmap=colors, origin="lower", extent=(0, 1, 0, corners[0, 1]))
    ax.fill(*corners.T, fill=False)
    ax.plot(*edge.T, "k--", linewidth=1)
    for c, (corner, shift) in enumerate(zip(corners, [0.03, -0.08, -0.08], strict=True)):
        ax.text(corner[0], corner[1] + shift, f"class {c}", ha="center", fontsize="small")
    ax.set(xlim=(-0.12, 1.12), ylim=(-0.1, 0.98))
    ax.set_title(title, fontsize="medium")
    ax.axis("off")
plt.show()
