"""The two plain baselines of link prediction: one reads only texts, and one only edges."""

from zerog_bench import MethodSpec

SPECS = [
    MethodSpec(
        "text-cosine",
        "zerog_methods.links.method:TextCosine",
        summary="For links: the cosine between two nodes' texts under the suite's encoder",
        display_name="Text cosine",
        uses_sources=False,
        uses_seed=False,
        uses_structure=False,
        uses_semantics=False,
    ),
    MethodSpec(
        "common-neighbours",
        "zerog_methods.links.method:CommonNeighbours",
        summary="For links: the number of neighbours that two nodes share",
        display_name="Common neighbours",
        uses_sources=False,
        uses_seed=False,
        uses_encoder=False,
        uses_semantics=False,
    ),
]
