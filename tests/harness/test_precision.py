"""Precision is recorded like the device, and decides nothing unless it is asked for by name."""

import pytest

import zerog_bench

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.fixture
def run(tiny_encoder, monkeypatch, plugin):
    """Runs one cell on a processor with or without native bf16, which is then emulated."""
    plugin("guess", uses_encoder=True)
    zerog_bench.register("plugin_guess.py")

    def run(*, native_bf16, **options):
        monkeypatch.setattr(
            "zerog_bench.system.hardware._has_native_bf16", lambda device: native_bf16
        )
        settings = {"encoder": tiny_encoder}
        return zerog_bench.run(
            out="out",
            methods="guess",
            targets="beta",
            settings=settings,
            device="cpu",
            reuse=True,
            **options,
        )

    return run


@pytest.mark.parametrize(("first", "stored"), [(False, "fp32"), (True, "bf16")])
def test_a_plain_rerun_on_another_processor_computes_nothing(run, calls, first, stored):
    run(native_bf16=first)
    assert calls()
    assert run(native_bf16=not first).precision.item() == stored
    assert calls() == []


def test_asking_for_another_precision_by_name_reruns(run, calls):
    run(native_bf16=False)
    calls()
    assert run(native_bf16=True, precision="bf16", dry_run=True).state.item() == "stale: precision"
    assert run(native_bf16=True, precision="bf16").precision.item() == "bf16"
    assert calls()
    # The first result was set aside, and comes back.
    assert run(native_bf16=True, precision="fp32").precision.item() == "fp32"
    assert calls() == []
