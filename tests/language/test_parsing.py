"""Which class a reply names, and how a node's text is put into a question."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerog_bench.models.language.messages import as_data
from zerog_bench.models.language.parsing import NO_CLASS, ReplyParser

CLASSES = {
    "Neural_Networks": "neural networks",
    "Case_Based": "case-based reasoning",
    "IT": "information technology",
    "learning": "learning",
    "rl": "reinforcement learning",
    "7": "Toys & Games",
    "cpp": "C++",
    "zh": "音乐",
}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Neural Networks", "Neural_Networks"),
        ("**NEURAL\\_NETWORKS**.", "Neural_Networks"),
        ('{"class": "Case_Based"}', "Case_Based"),
        ("It is case based, more than neural-networks.", "Case_Based"),
        ("This is reinforcement learning.", "rl"),
        ("The paper \"Neural Networks at Sea\" is about 'Case_Based'.", "Case_Based"),
        ("The paper “On Neural Networks” isn't new; it's C++.", "cpp"),
        ("<think>Neural networks? No.</think>Toys and games", "7"),
        ("I would file it under IT.", "IT"),
        ("7.", "7"),
        ("这是音乐类", "zh"),
        ("I cannot tell what it is.", None),
        ("It has 7 parts, and is about unlearning.", None),
        ('Its title is "Deep Learning".', None),
        ("<think>Perhaps neural networks, or", None),
        ("", None),
    ],
)
def test_the_answer_is_the_first_class_named_outside_titles_and_thoughts(reply, label):
    position = ReplyParser(list(CLASSES.values()), list(CLASSES)).class_in(reply)
    assert position == (list(CLASSES).index(label) if label else NO_CLASS)


@pytest.mark.parametrize(
    ("names", "reply", "name"),
    [
        ("IT,Health", "It is Health.", "Health"),
        ("A-,A,A+", "A-", "A-"),
        ("A-,A,A+", "**A**", "A"),
        ("A-,A,A+", "It is A-.", None),
        ("A,B", "A fine text. This is a B.", "B"),
        ("AI,Agents", "As an AI language model, I cannot say.", None),
        ("course,faculty", "Of course! The class is faculty.", "faculty"),
        ("Theory,Rules", "It has a theory of rules, so the class is **Rules**.", "Rules"),
        ("Theory,Rules", "Rules. I weighed **Theory** and **Rules**.", "Rules"),
        ("Theory,Rules", "[THINK]Theory?[/THINK]Rules, I think", "Rules"),
        ("Fiction,Nonfiction", "Non-fiction", "Nonfiction"),
        ("Grade -1,Grade 1", "Grade -1", "Grade -1"),
        ("student,Neural Networks", "Students.", "student"),
        ("student,Neural Networks", "neural network", "Neural Networks"),
        ("İstanbul,Économie", "The class is İstanbul", "İstanbul"),
        ("İstanbul,Économie", "It is E\u0301conomie", "Économie"),
    ],
)
def test_ordinary_words_and_similar_names_are_told_from_the_class(names, reply, name):
    names = names.split(",")
    assert ReplyParser(names, names).class_in(reply) == (names.index(name) if name else NO_CLASS)


@pytest.mark.parametrize(
    ("reply", "position"),
    [
        ("Music, because the text is about a", 1),
        ("The class is music. It is not about law but", 1),
        ("The options are law and music. Let me", NO_CLASS),
        ("Okay, the options are law", NO_CLASS),
        ('{"text": "A law student at', NO_CLASS),
    ],
)
def test_a_reply_that_ran_out_of_tokens_counts_only_if_it_got_to_an_answer(reply, position):
    assert ReplyParser(["law", "music"], ["0", "1"]).class_in(reply, is_cut=True) == position


def test_a_name_wins_over_another_classs_label():
    assert ReplyParser(names=["cats", "dogs"], labels=["dogs", "x"]).class_in("Dogs") == 1


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.text())
def test_any_reply_gives_a_class_or_none(names, reply):
    assert NO_CLASS <= ReplyParser(names, names).class_in(reply) < len(names)


@given(st.lists(st.text() | st.sampled_from(['"}', "\\", "\n", "<|im_end|>", "[INST]", "</s>"])))
def test_a_text_reaches_the_model_whole_on_one_line_and_without_control_tokens(parts):
    item = {"text": "".join(parts)}
    sent = as_data(item)
    assert json.loads(sent) == item
    assert not any(token in sent for token in ("\n", "<|im_end|>", "[INST]", "</s>"))
