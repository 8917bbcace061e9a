"""What real services send in place of a reply, and what an interruption costs."""

import errno
import json
import os
import signal
import threading

import pytest

from zerog_bench import UsageError
from zerog_bench.models.language.client import Client, Fault
from zerog_bench.models.language.messages import Question
from zerog_bench.models.language.service import Service, reply_path
from zerog_bench.system.files import cache_dir, write_text


def ask(service, count=1, rerun=False, **options):
    """The replies about so many texts, each of whose class is cooking."""
    asked = Service(service.url, "small", options)
    if rerun:
        asked.doubt_cache()
    return asked.replies([Question("", f'{{"text": "oven {n}"}}') for n in range(count)])


def texts(replies):
    return [reply.text for reply in replies]


def choice(**fields):
    return 200, json.dumps({"choices": [fields]})


def error(status, **fields):
    return status, json.dumps({"error": fields})


def saved():
    return list(cache_dir().glob("replies/*/*.json"))


@pytest.mark.parametrize(
    "outage",
    [
        choice(message={"content": None}, finish_reason="abort"),
        choice(message={"content": "It could be law"}, finish_reason="abort"),
        choice(message={"content": ""}, finish_reason=None),
        choice(message={"content": "\n"}),
        choice(message={"content": "law"}, finish_reason="stop", error={"code": 502}),
        choice(),
        error(200, code=429, message="Rate limited upstream"),
        error(200, message="Overloaded"),
        (200, '{"choices": []}'),
        (200, "\n \n"),
    ],
)
def test_an_outage_with_the_status_200_is_retried(service, outage):
    service.faults = dict.fromkeys(range(4), outage)
    assert texts(ask(service)) == ["cooking"]


@pytest.mark.parametrize(("cached", "text"), [("", "cooking"), ("law", "law")])
def test_of_version_0_2s_cache_only_the_empty_replies_are_asked_again(service, cached, text):
    messages = [
        {"role": "system", "content": ""},
        {"role": "user", "content": '{"text": "oven 0"}'},
    ]
    path = reply_path(service.url, {"model": "small", "messages": messages, "extra_body": {}})
    write_text(path, json.dumps({"text": cached, "is_cut": False, "seconds": 1}))
    assert texts(ask(service)) == [text]


@pytest.mark.parametrize(
    "refusal",
    [
        choice(finish_reason="content_filter: PROHIBITED_CONTENT"),
        choice(message={"content": "law"}, finish_reason="SAFETY"),
        choice(message={"content": None, "refusal": "I can't."}, finish_reason="stop"),
        error(400, code="invalid_prompt"),
        error(400, code="context_length_exceeded"),
        error(400, code=400, message="This model's maximum context length is 4096 tokens."),
        error(422, message="`inputs` tokens + `max_new_tokens` must be <= 1024"),
        error(400, type="exceed_context_size_error"),
        error(403, code=403, metadata={"reasons": ["violence"], "flagged_input": "An account"}),
    ],
)
def test_a_refused_text_is_an_empty_reply_until_a_rerun(service, refusal):
    service.faults = {0: refusal}
    assert texts(ask(service, 2)) == texts(ask(service, 2)) == ["", "cooking"]
    assert texts(ask(service, 2, rerun=True)) == ["cooking", "cooking"]
    assert len(service.requests) == 3


@pytest.mark.parametrize(
    ("fault", "way_out"),
    [
        (error(401, code="invalid_api_key"), "LLM_API_KEY"),
        (error(200, code=401, message="No auth credentials"), "LLM_API_KEY"),
        (error(403, code="unsupported_country_region_territory"), "LLM_API_KEY"),
        (error(403, message="Your account was flagged under our content policy"), "LLM_API_KEY"),
        (error(429, code="insufficient_quota"), "credit"),
        (error(402, message="Payment required"), "credit"),
        (error(400, message="Use 'max_completion_tokens' instead."), "in place of max_tokens"),
        (error(400, message="System role not supported"), "system_role"),
        (error(400, message="'temperature' does not support 0.7"), "to none"),
    ],
)
def test_a_fault_of_the_account_or_request_fails_at_once_with_its_way_out(service, fault, way_out):
    service.faults = {1: fault}
    with pytest.raises(UsageError, match=way_out):
        ask(service, 2, temperature=0.7)
    assert (len(service.requests), len(saved())) == (2, 1)


def test_a_service_that_refuses_every_text_fails_and_leaves_nothing_cached(service):
    service.faults = dict.fromkeys(range(6), error(400, code="context_length_exceeded"))
    with pytest.raises(UsageError, match="context_length_exceeded"):
        ask(service, 6)
    assert texts(ask(service, 6)) == ["cooking"] * 6


def test_a_rerun_asks_again_where_a_reply_does_not_say_that_it_ended(service):
    service.faults = {0: (200, service.completion("Is it law? Let me", ending=None))}
    ask(service)
    assert texts(ask(service, rerun=True)) == ["cooking"]


def test_a_reply_that_the_requests_own_limit_cut_is_not_paid_for_again(service):
    service.faults = {0: (200, service.completion("cooking, as", "length"))}
    assert ask(service, max_tokens=2) == ask(service, rerun=True, max_tokens=2)


def test_even_the_first_call_outlasts_a_rate_limit_that_names_no_pause(service, monkeypatch):
    client, pauses = Client(service.url), []

    def send(request):
        client._has_answered = True
        raise Fault("answered 429", 429, may_pass=True)

    monkeypatch.setattr(client, "_send", send)
    monkeypatch.setattr(client.stopped, "wait", pauses.append)
    with pytest.raises(UsageError, match="answered 429"):
        client.reply({"extra_body": {}})
    assert 60 < sum(pauses) < 180


def test_cached_replies_of_other_weights_are_not_mixed_with_new_ones(service):
    service.model = "old"
    ask(service, 2)
    service.model = "new"
    assert [reply.model for reply in ask(service, 3)] == ["new"] * 3
    assert len(service.requests) == 2 + 3


def test_a_change_of_weights_during_a_run_fails_it(service):
    service.model = "new"
    service.faults = {0: (200, service.completion("law", model="old"))}
    with pytest.raises(UsageError, match="new, old"):
        ask(service, 2)
    assert texts(ask(service, 2)) == ["cooking"] * 2


def test_a_rerun_checks_the_model_with_one_call_and_keeps_its_replies(service):
    service.model = "same"
    service.faults = {3: (200, service.completion("law", model="same"))}
    assert ask(service, 3) == ask(service, 3, rerun=True) == ask(service, 3)
    assert len(service.requests) == 3 + 1


def test_a_rerun_still_replays_the_cache_when_the_service_is_gone(service, caplog):
    service.model = "same"
    service.faults = {1: error(404)}
    assert ask(service) == ask(service, rerun=True)
    assert "unchecked" in caplog.text


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("under_way", "faults", "kept"),
    [([0], {}, 1), (range(1, 9), {}, 9), (range(1, 9), {4: (503, "busy")}, 8)],
)
def test_ctrl_c_keeps_the_calls_under_way_and_starts_no_other(
    service, monkeypatch, under_way, faults, kept
):
    clients = []
    monkeypatch.setattr(
        "zerog_bench.models.language.service.Client",
        lambda url: clients.append(Client(url)) or clients[0],
    )

    def hold(number):
        if number == under_way[-1]:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if number in under_way:
            clients[0].stopped.wait(10)

    service.faults, service.on_request = faults, hold
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        ask(service, 30)
    signal.signal(signal.SIGINT, before)
    assert (len(service.requests), len(saved())) == (under_way[-1] + 1, kept)


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "run alone"])
def test_a_worker_saves_its_calls_before_ctrl_c_ends_the_run(service, start, send):
    may_answer = threading.Event()

    def hold(number):
        if number == 8:
            send(process.pid, signal.SIGINT)
        if number:
            may_answer.wait(60)

    service.on_request = hold
    line = f"run --method llm --target beta --set llm.url={service.url} --set llm.model=small"
    process = start(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert any("Ctrl-C again" in line for line in process.stderr)
    threading.Timer(0.5, may_answer.set).start()
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert len(service.requests) == len(saved()) == 9


@pytest.mark.parametrize("at_once", [1, 8])
def test_a_full_disk_stops_new_calls(service, monkeypatch, at_once):
    def write(path, text):
        if saved():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_text(path, text)

    monkeypatch.setenv("ZEROG_BENCH_LLM_CONCURRENCY", str(at_once))
    monkeypatch.setattr("zerog_bench.models.language.service.write_text", write)
    with pytest.raises(OSError, match="No space"):
        ask(service, 30)
    assert len(service.requests) <= 1 + at_once
