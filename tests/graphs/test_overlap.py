import random
import string
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerog_bench.graphs import overlap
from zerog_bench.graphs.overlap import TextIndex, copied_nodes, shared_classes, without_placeholders
from zerog_bench.graphs.toy import toy_graph


def sentences(count, seed, words=20):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8)))

    return [" ".join(word() for _ in range(words)).capitalize() + "." for _ in range(count)]


def copied(target, source):
    return copied_nodes(TextIndex(target), TextIndex(source)).tolist()


CHANGES = [
    str.upper,
    lambda text: text.replace(" ", "-", 3).replace(".", "…"),
    lambda text: text.replace("e", "é").replace(" ", " &amp; ", 1),
    lambda text: text.replace(" ", " Abstract: ", 1),
    lambda text: f"Paper {len(text)}: {text}",
    lambda text: text[:91] + "...",
]


@given(st.sets(st.sampled_from(range(len(CHANGES)))), st.integers(0, 99))
def test_an_altered_copy_is_found_from_either_side_and_nothing_else_is(changes, seed):
    texts = copies = sentences(4, seed)
    for change in sorted(changes):
        copies = list(map(CHANGES[change], copies))
    one, other = [*texts, "", *sentences(2, 100)], [*copies, "", *sentences(2, 101)]
    assert copied(one, other) == copied(other, one) == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text[:300] + " [truncated]",
        lambda text: f"Paper {len(text)}: {text} (from elsewhere)",
        lambda text: f"{text[:50]} [SEP] {text[50:]}",
        lambda text: text[70:],
    ],
)
def test_a_long_text_is_found_after_an_edit_anywhere(edit):
    texts = sentences(20, 0, words=80)
    target = [*(f"Doc {n}: {text} (Cora)" for n, text in enumerate(texts)), *sentences(2, 1, 80)]
    assert copied(target, [*map(edit, texts), *sentences(2, 2, 80)]) == [True] * 20 + [False] * 2


STOP_WORDS = ["the", "of", "and", "which", "with", "a", "these"]
PREPROCESSING = [
    lambda words: [word for word in words if word not in STOP_WORDS],
    lambda words: [word.removesuffix("ing").removesuffix("s") for word in words],
    lambda words: sorted(set(words)),
    lambda words: words[:50],
]


@given(st.sets(st.sampled_from(range(len(PREPROCESSING))), min_size=1), st.integers(0, 99))
def test_a_preprocessed_copy_is_found_from_either_side_and_nothing_else_is(steps, seed):
    rng = random.Random(seed)
    stems = [
        [w for w in text[:-1].lower().split() if len(w) > 4] for text in sentences(8, seed, 99)
    ]
    texts = [
        [word for stem in own for word in (rng.choice(STOP_WORDS), stem + rng.choice(["", "ing"]))]
        for own in stems
    ]
    copies = texts[:4] + texts[6:]
    for step in sorted(steps):
        copies = list(map(PREPROCESSING[step], copies))
    one, other = ([" ".join(words) for words in some] for some in (texts[:6], copies))
    assert copied(one, other) == copied(other, one) == [True] * 4 + [False] * 2


def test_a_long_text_without_spaces_is_found_after_an_edit():
    rng = random.Random(0)
    texts = ["".join(chr(0x4E00 + rng.randrange(900)) for _ in range(200)) for _ in range(4)]
    edited = [f"{text[100:]}。摘要 {text[:95]}" for text in texts[:2]]
    assert copied(texts[:3], [*edited, texts[3]]) == [True, True, False]


@pytest.mark.parametrize("labels", [[0, 0, 0, 0, 1], [0, 1, 0, 1, 1]])
def test_a_graph_that_repeats_its_texts_does_not_make_them_placeholders(labels):
    graph = toy_graph("g", ["law", "music"], per_class=250)
    texts = [text for text in sentences(100, 0) for _ in labels]
    graph = replace(graph, texts=texts, labels=np.r_[labels * 50, 1 - np.array(labels * 50)])
    assert without_placeholders(graph) == texts


def test_ten_placeholders_may_be_uneven_over_the_classes():
    graph, texts = toy_graph("g", ["law", "music"], per_class=250), sentences(500, 0)
    for node in [*range(70), *range(250, 280)]:
        texts[node] = f"Missing, kind {node % 10}"
    assert without_placeholders(replace(graph, texts=texts)).count("") == 100


def test_placeholders_are_no_texts_but_a_repeated_text_of_one_class_is():
    graph = toy_graph("g", ["law", "music"], per_class=8)
    texts = ("A verdict",) * 5 + ("No abstract",) * 6 + ("NaN", "", "Nancy", "x", "x")
    kept = set(without_placeholders(replace(graph, texts=texts)))
    assert kept == {"A verdict", "", "Nancy", "x"}


def test_a_prefix_that_every_text_has_may_be_long_and_the_texts_short():
    template = "This node is an article of an encyclopaedia, and the name of that article is: "
    target = [f"Name: {text}" for text in ("Mars", "Jam", "Tea")]
    assert copied(target, [template + "Mars", template + "Tea"]) == [True, False, True]


def test_texts_in_other_scripts_are_compared_too():
    assert copied(["彗星为什么会长出尾巴", "木星的卫星"], ["标题“彗星为什么会长出尾巴”", "汤"]) == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (["काम", "दिल"], ["कम", "दाल"]),
        (["node 1", "node 2"], ["item 1", "item 2"]),
        (
            ["Acme Gentle Daily Lavender Herbal Shampoo Large", "x"],
            ["Acme Gentle Daily Lavender Herbal Lotion Large", "y"],
        ),
        (["Deep learning of maps", "x"], ["Deep learning", "y"]),
        (["Pruning for large language models", "x"], ["Large language models are tools", "y"]),
        (
            [f"{'The same long notice. ' * 20}{t}" for t in sentences(3, 0)],
            [f"{'The same long notice. ' * 20}{t}" for t in sentences(3, 1)],
        ),
    ],
)
def test_a_shared_phrase_or_template_is_no_copy(target, source):
    assert not any(copied(target, source))


def test_one_short_text_is_the_cut_copy_of_one_text_at_most():
    target = [f"Deep reinforcement learning for {text}" for text in sentences(5, 0)]
    assert sum(copied([*target, "x"], ["Deep Reinforcement Learning", "y"])) == 1


def test_the_work_grows_with_the_graphs_even_where_all_texts_open_alike(monkeypatch):
    looked_at = []

    def counting(start, in_order, most, continuing=overlap._continuing):
        looked_at.append(most)
        return continuing(start, in_order, most)

    monkeypatch.setattr(overlap, "_continuing", counting)
    target, source = ([f"A paper from our library: {t}" for t in sentences(500, s)] for s in (0, 1))
    assert not any(copied(target, source))
    assert 0 < sum(looked_at) < 10 * 500


def test_classes_are_shared_by_name_whatever_their_spelling():
    graph = toy_graph("g", ["law", "music", "finance", "weather"])
    target = replace(graph, class_names=("Machine_Learning", "Databases", "C++", "Bath & Body"))
    sources = [
        replace(graph, class_names=("machine learning", "C", "Machines", "x")),
        replace(graph, class_names=("Database", "bath and body", "y", "z")),
    ]
    names = [name for source in sources for name in source.class_names]
    assert shared_classes(target, names) == ("Machine_Learning", "Databases", "Bath & Body")
