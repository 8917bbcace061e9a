"""Small generated graphs about everyday topics, for trying a method out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from zerog_bench.graphs.io.frames import graph_from_frames
from zerog_bench.graphs.types import Graph

TOPICS = {
    "astronomy": "planet galaxy telescope orbit comet star nebula moon",
    "cooking": "recipe oven garlic sauce bake flour soup onion",
    "football": "goal striker referee penalty league stadium match keeper",
    "music": "guitar melody concert piano chord singer album rhythm",
    "medicine": "doctor vaccine surgery patient hospital symptom nurse therapy",
    "finance": "bank loan stock interest budget investor tax profit",
    "gardening": "soil seed compost flower prune weed shrub lawn",
    "computing": "software compiler server algorithm keyboard database code processor",
    "weather": "rain storm cloud forecast wind snow thunder fog",
    "law": "court judge lawyer verdict trial statute jury appeal",
}


def toy_graph(name: str, topics: Sequence[str], per_class: int = 12, seed: int = 0) -> Graph:
    """A graph whose nodes have four words of their topic and two links, mostly within it."""
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(topics)), per_class)
    labels = [topic for topic in topics for _ in range(per_class)]
    texts = [" ".join(rng.choice(TOPICS[label].split(), 4, replace=False)) for label in labels]
    tails = np.repeat(np.arange(len(classes)), 2)
    within = classes[tails] * per_class + rng.integers(per_class, size=len(tails))
    heads = np.where(
        rng.random(len(tails)) < 0.8, within, rng.integers(len(classes), size=len(tails))
    )
    return graph_from_frames(
        pd.DataFrame({"id": range(len(texts)), "text": texts, "label": labels}),
        pd.DataFrame({"source": tails, "target": heads}),
        pd.DataFrame({"label": topics, "description": [f"Notes about {t}." for t in topics]}),
        name=name,
        domain="notes",
        description="A network of short notes on everyday topics.",
        origin="generated",
    )
