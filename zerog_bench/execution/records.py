"""Makes the record of a cell, whatever came of it."""

import traceback
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from zerog_bench.errors import Inapplicable, Unavailable
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.plugins.failures import described
from zerog_bench.results.packing import unpack
from zerog_bench.results.record import Overlap, Record, Scope, Score
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.secrets import redact
from zerog_bench.version import package_versions

_FREE_TEXT = {"reason", "traceback", "figures"}


def new_record(
    planned: PlannedCell,
    status: Literal["ok", "failed", "skipped"],
    hardware: Hardware | None = None,
    **content: Any,
) -> Record:
    """A record, whose further fields are `content`. `hardware` is for a cell that has run."""
    content |= {key: redact(content[key]) for key in _FREE_TEXT & content.keys()}
    fingerprint = content.pop("fingerprint", planned.fingerprint)
    if hardware:
        content |= {"hardware": hardware.describe(), "versions": package_versions()}
    return Record(
        cell=planned.cell,
        listing=planned.listing,
        also_listed=planned.listings[1:],
        status=status,
        finished=datetime.now(UTC),
        fingerprint=fingerprint,
        graphs={name: graph.facts for name, graph in planned.graphs.items()},
        overlap=overlap(planned, content.get("scores", {})),
        provider=planned.config.provider[0],
        provider_version=planned.config.provider[1],
        **content,
    )


def record_of_error(error: BaseException, planned: PlannedCell, hardware: Hardware) -> Record:
    if isinstance(error, Inapplicable | Unavailable):
        inapplicable = isinstance(error, Inapplicable)
        return new_record(planned, "skipped", reason=str(error), inapplicable=inapplicable)
    trace = "".join(traceback.format_exception(error))
    return new_record(planned, "failed", hardware, reason=described(error), traceback=trace)


def overlap(planned: PlannedCell, scores: Mapping[Scope, Score]) -> Overlap | None:
    """What the target shares with its sources, over the nodes of these scores."""
    if not (planned.shared and scores):
        return None
    copied, texts = planned.shared.nodes, {}
    for scope, score in scores.items():
        scored = copied[unpack(score.mask, len(copied))] if score.mask else copied
        texts[scope] = 100 * float(scored.mean())
    return Overlap(texts=texts, classes=planned.shared.classes)
