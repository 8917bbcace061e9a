"""Each variant of a method against the full method."""

from zerog_bench.reporting import Detail, Note, Results, Row, Table, accuracy_table
from zerog_tables.published import differences, paper_line


def ablations(results: Results) -> Table | None:
    chosen = _with_variants(results)
    variants = [row for row in chosen if row.listing.ablation_of]
    ablated = {row.listing.ablation_of for row in variants}
    # Other variants of those methods, such as ZeroG's untrained control, are shown too.
    bases = {
        row: _nearest(results, row, method)
        for row in chosen
        if (method := _parent(row)) and method in ablated
    }
    rows: list[Row] = []
    for base in dict.fromkeys(bases.values()):
        family = [base, *(row for row in bases if bases[row] is base)]
        rows += [row for row in family if row and row not in rows]
    columns = results.columns(variants)
    published = results.options.published

    def details(row: Row) -> list[Detail]:
        lines = []
        if base := bases.get(row):
            changes = {column: results.change(row, column, base, column) for column in columns}
            notes = [Note(f"Difference from {base.display_name}.")]
            apart = _apart(row, base)
            chosen = {
                "encoder",
                "max_tokens",
                "encoder prefix",
                "sample",
                "saved fit",
                *row.changed,
            }
            if len(apart) > (1 if row.listing.ablation_of else 0) or chosen.intersection(apart):
                notes.append(Note(f"The two rows differ in {', '.join(apart)}."))
            lines.append(Detail("change", changes, notes))
        return [*lines, paper_line(results, row, columns)] if published else lines

    return accuracy_table(
        results,
        rows,
        columns,
        "of the ablations.",
        details=details,
        majority=False,
        notes=differences(results, rows, columns) if published else [],
    )


def _parent(row: Row) -> str | None:
    return row.listing.ablation_of or row.listing.variant_of


def _with_variants(results: Results) -> list[Row]:
    """The chosen rows, with all the variants of a method that is chosen without any."""
    alone = {row.method for row in results.rows} - set(map(_parent, results.rows))
    added = [row for row in results.all_rows if _parent(row) in alone and not row.is_grid_point]
    return [*results.rows, *added]


def _apart(row: Row, base: Row) -> list[str]:
    """What differs, of the settings that both have."""
    shared = (row.identity.keys() & base.identity.keys()) - {"method"}
    return [name for name in row.differences(base) if name in shared]


def _nearest(results: Results, variant: Row, method: str) -> Row | None:
    """The method's row that is most like the variant, so that the change is the ablation's own."""
    candidates = [row for row in results.rows if row.method == method]
    return min(candidates, key=lambda row: len(_apart(variant, row)), default=None)
