"""The built-in suites, registered as any plugin's are."""

from pathlib import Path

from zerog_bench import SuiteSpec, hookimpl


@hookimpl
def zerog_suites() -> list[SuiteSpec]:
    folder = Path(__file__).parent
    return [
        SuiteSpec("quick", folder / "quick.toml"),
        SuiteSpec("open", folder / "open.toml", leaderboard=True),
        SuiteSpec("leaderboard", folder / "leaderboard.toml", leaderboard=True),
        SuiteSpec("few-shot", folder / "few-shot.toml"),
        SuiteSpec("links", folder / "links.toml"),
        SuiteSpec("robustness", folder / "robustness.toml"),
        SuiteSpec("llm", folder / "llm.toml"),
        SuiteSpec("paper", folder / "paper.toml"),
        SuiteSpec("sensitivity", folder / "sensitivity.toml"),
    ]
