"""The figure of what methods logged."""

import math

from matplotlib.figure import Figure

LOSS = [(1, 2.0), (2, 1.0), (3, 0.5)]


def drawn(figure):
    figure.draw(canvas := Figure())
    return canvas


def test_there_is_no_figure_without_a_curve(record, table_of):
    assert table_of("curves", [record(), record("b", curves={"loss": []})]) is None


def test_a_panel_for_each_name_and_a_line_for_each_fit(record, table_of):
    records = [record("a", target=t, curves={"loss": LOSS}) for t in ("cora", "pubmed")]
    records += [
        record("a", settings={"k": 1}, listing={"grid": {"k": 1}}, curves={"loss": LOSS}),
        record("a", seed=1, curves={"loss": [(1, 3.0), (2, 2.0)]}),
        record("b", curves={"loss": LOSS, "margin": [(5, 0.1)]}),
    ]
    canvas = drawn(table_of("curves", records))
    loss, margin = canvas.axes
    assert (loss.get_title(), margin.get_title()) == ("loss", "margin")
    assert [list(line.get_ydata()) for line in loss.lines] == [[2, 1, 0.5], [3, 2], [2, 1, 0.5]]
    first, second, other = (line.get_color() for line in loss.lines)
    assert first == second != other == margin.lines[0].get_color()
    assert [text.get_text() for text in canvas.legends[0].texts] == ["a", "b"]


def test_a_missing_value_is_a_gap_and_a_lone_point_has_a_marker(record, table_of):
    points = [(1, 2.0), (2, None), (3, 1.0), (4, 0.5)]
    (line,) = drawn(table_of("curves", [record(curves={"loss": points})])).axes[0].lines
    assert math.isnan(line.get_ydata()[1])
    assert (list(line.get_xdata()), line.get_markevery()) == ([1, 2, 3, 4], [0])


def test_many_rows_differ_in_style_and_any_name_is_drawn(record, table_of):
    records = [record(f"_$m{n}^", curves={"$x^": [(n, 1.0)], "y": [(1, None)]}) for n in range(20)]
    figure = table_of("curves", records)
    canvas = drawn(figure)
    assert len({(line.get_color(), line.get_linestyle()) for line in canvas.axes[0].lines}) == 20
    assert len(canvas.legends[0].texts) == 20
    assert figure.render("png").startswith(b"\x89PNG")


def test_a_folder_of_another_task_has_its_curves(record, table_of):
    made = record(curves={"loss": LOSS})
    link = made.model_copy(update={"cell": made.cell.model_copy(update={"task": "link"})})
    assert len(drawn(table_of("curves", [link])).axes) == 1
