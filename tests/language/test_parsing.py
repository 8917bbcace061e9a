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
def test_the_answer_is_the_class_named_outside_titles_and_thoughts(reply, label):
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
        ("Law is one option, but the text", NO_CLASS),
        ("It could be law. Let me check whether", NO_CLASS),
        ('{"text": "A law student at', NO_CLASS),
    ],
)
def test_a_reply_that_ran_out_of_tokens_counts_only_if_it_got_to_an_answer(reply, position):
    assert ReplyParser(["law", "music"], ["0", "1"]).class_in(reply, is_cut=True) == position


def read(reply):
    names = ["Rule Learning", "Theory", "Case Based"]
    position = ReplyParser(names, ["0", "1", "2"]).class_in(reply)
    return None if position == NO_CLASS else names[position]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<reasoning>", "</reasoning>"),
        ("<thought>", "</thought>"),
        ("<THINKING>", "</THINKING>"),
        ('<analysis lang="en">', "</analysis>"),
        ("<seed:think>", "</seed:think>"),
        ("<think><reflection>Hm.</reflection>", "</think>"),
        ("◁think▷", "◁/think▷"),
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought\n", "<channel|>"),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
        ("analysis", "assistantfinal"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("```thinking\n", "```"),
    ],
)
def test_thoughts_are_never_the_answer(opening, closing):
    thoughts = f"{opening}The final answer is Rule Learning."
    assert read(f"{thoughts}{closing}Theory") == "Theory"
    assert read(thoughts) is None
    assert read(f"{thoughts}{closing}") is None


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is Rule Learning.</think>Theory",
        "Theory<reasoning>The class is Rule Learning.</reasoning>",
        "<think>Rule Learning</think>Theory<think>Or the class is Case Based",
        "It could be Rule Learning. Final answer: Theory",
        "Answer: Theory\n\nIf it had rules, the answer would be Rule Learning.",
        "Final answer: Theory. Otherwise the answer would be Rule Learning.",
        "Theory\n\nWithout the proofs, it would be classified as Rule Learning.",
        "Rule Learning or Theory? If I had to choose, I would say Theory.",
        "It uses **rule learning** as a baseline. Its real subject is Theory.",
        "Rule Learning is tempting, but the paper is really about Theory.",
        "Theory\n\nThe main topic is rule learning, analysed formally.",
        "Most likely: Theory. Less likely: Rule Learning, Case Based.",
        "The class is **Rule Learning**, I thought.\n\n### Final Answer\nTheory",
        "Rule Learning? Case Based? **Final answer:** 1",
        "It could be Rule Learning.\nAnswer:\n\n**Theory**",
        "It could be Rule Learning.\n\nTheory",
        "Rule Learning is close. <answer>Theory</answer>",
        "Rule Learning is close, so $\\boxed{\\text{Theory}}$",
        '{"reason": "The class is not Case Based", "other": "Rule Learning", "class": "Theory"}',
        "At first I thought Rule Learning, but it is Theory.",
        "My first guess is Rule Learning, but I'll go with Theory.",
        "It mentions Rule Learning, but Theory fits better.",
        "Rule Learning is tempting; however, Theory is the best match.",
        "Although it uses Rule Learning, I would classify it as Theory.",
        "It proves bounds for Rule Learning. Therefore, Theory.",
        "It proves bounds for Rule Learning, so Theory.",
        "It proves bounds for Rule Learning -> Theory",
        "Between Rule Learning and Theory, I choose Theory.",
        "The class is Rule Learning. Wait, no, it's Theory.",
        "Answer: Rule Learning. On second thought, the class is Theory.",
        "Rule Learning. Actually, Theory.",
        "Rule Learning? No. Theory.",
        "Not Rule Learning but Theory.",
        "This isn't about Rule Learning or Case Based; it concerns Theory.",
        "Neither Rule Learning nor Case Based: Theory.",
        "Rule Learning does not fit, which leaves Theory.",
        "Theory, not Rule Learning.",
        "The class is Theory. It bounds classification errors in Rule Learning.",
        "Theory. This class fits because the tool that it studies is Rule Learning.",
        "Theory. The focus is Rule Learning, but its result is a proof.",
        "It is less Rule Learning than Theory.",
        "It mentions Rule Learning but is mainly about Theory.",
        "Theory rather than Rule Learning",
        "Theory (not Rule Learning)",
        "Theory, because it proves bounds for Rule Learning.",
        "Theory\n\nIt proves bounds, which fall under Rule Learning too.",
        "The class is Theory. Another possible class is Rule Learning.",
        "The class is Theory, and Rule Learning is only its example.",
        "Answer: Theory\nThe second best class is Rule Learning.",
        "Options:\n1. Rule Learning\n2. Theory\n3. Case Based\n\nTheory",
        "Rule Learning: no.\nTheory: yes.\nCase Based: no.",
        "It could be Theory.",
    ],
)
def test_the_answer_is_the_class_that_a_reply_settles_on(reply):
    assert read(reply) == "Theory"


@pytest.mark.parametrize(
    "reply",
    [
        "Rule Learning or Theory",
        "Rule Learning, Theory",
        "Rule Learning/Theory",
        "Rule Learning\nTheory",
        "**Rule Learning** or **Theory**",
        "It could be Rule Learning. It could also be Theory.",
        "It is about Rule Learning and touches on Theory.",
        "The class is either Rule Learning or Theory.",
        "The class is Rule Learning, or maybe Theory.",
        "I cannot decide between Rule Learning and Theory.",
        "Rule Learning and Theory are both plausible.",
        "Rule Learning: plausible.\nTheory: plausible.",
        "Final answer: Rule Learning or Theory",
        "It could be Theory. Final answer: none of these.",
        "It could be Theory. The answer is unknown.",
        "It is not Theory.",
        "I don't think that it is Theory.",
        "The class is definitely not **Theory**.",
        "Theory doesn't apply.",
        "The class is Theory. Wait, it is not Theory.",
    ],
)
def test_a_reply_that_settles_on_no_class_is_an_abstention(reply):
    assert read(reply) is None


def test_a_classs_name_is_not_read_as_a_negation():
    assert ReplyParser(["spam", "not spam"], ["0", "1"]).class_in("It is not spam.") == 1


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
