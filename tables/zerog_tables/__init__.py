"""The built-in tables and figures."""

from zerog_bench import TableSpec, hookimpl

_TABLES = {
    "datasets": ("graphs:statistics", "Sizes and origins of the graphs"),
    "leaderboard": ("leaderboard:leaderboard", "Rows by their mean accuracy over the targets"),
    "in-domain": ("transfer:in_domain", "Accuracy with sources of the target's domain"),
    "cross-domain": ("transfer:cross_domain", "Accuracy with other sources, and the change"),
    "ablations": ("ablations:ablations", "Each variant against its full method"),
    "robustness": ("transfer:robustness", "Accuracy under each transform of the targets"),
    "paired-test": ("paired:paired_test", "Differences and p-values, with --against"),
    "sensitivity": ("sensitivity:table", "Accuracy at each point of a grid"),
    "selection": ("selection:table", "Accuracy on held-out sources, and the settings chosen"),
    "timing": ("cost:timing_in_domain", "Seconds to fit and to predict, in-domain"),
    "timing-cross-domain": ("cost:timing_cross_domain", "The same, cross-domain"),
    "parameters": ("cost:parameters", "Trainable and total parameters"),
    "efficiency": ("efficiency:table", "Time, memory and parameters beside accuracy"),
    "published": ("published:in_domain", "Measured against the ZeroG paper, in-domain"),
    "published-cross-domain": ("published:cross_domain", "The same, cross-domain"),
    "sensitivity-figure": ("sensitivity:figure", "Figure: accuracy against λ, k or any setting"),
    "efficiency-figure": ("efficiency:figure", "Figure: accuracy, time and parameters"),
    "curves": ("curves:figure", "Figure: what the methods logged in training"),
}
_ON_REQUEST = {
    "per-class": ("analysis:per_class", "Accuracy on each class of one split"),
    "by-degree": ("analysis:by_degree", "Accuracy by a node's number of neighbours"),
    "by-homophily": ("analysis:by_homophily", "Accuracy by the share of alike neighbours"),
    "confusion": ("confusion:figure", "Figure: the classes that one row confuses"),
}


@hookimpl
def zerog_tables() -> list[TableSpec]:
    return [
        TableSpec(name, f"zerog_tables.{build}", summary=summary, on_request=name in _ON_REQUEST)
        for name, (build, summary) in (_TABLES | _ON_REQUEST).items()
    ]
