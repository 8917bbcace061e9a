"""The device, the precision that it is fast in, and the memory at hand."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from zerog_bench.errors import UsageError, unknown

PRECISIONS = ("auto", "fp32", "bf16")


@dataclass(frozen=True)
class Hardware:
    """The device that a job runs on, and the encoder's precision there."""

    device: str = "cpu"
    precision: str = "fp32"
    """Of the encoder alone."""
    token_budget: int | None = None
    """Tokens whose activations a training step may hold; None follows the memory at hand."""
    shared_by: int = 1
    """Worker processes on this device."""

    @property
    def is_cuda(self) -> bool:
        return self.device.startswith("cuda")

    def resolved(self) -> "Hardware":
        """A copy without `auto`: CUDA when present, and bf16 only where it is native."""
        import torch

        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        device = self.device.replace("auto", "cuda" if gpus else "cpu")
        if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
            raise UsageError(
                f"Device '{device}' is missing: PyTorch {torch.__version__} sees {gpus} CUDA "
                "devices. Use --device cpu or --device auto."
            )
        is_native = _has_native_bf16(device)
        if self.precision == "bf16" and not is_native:
            raise UsageError(
                f"{device} has no native bf16, and emulating it is up to 500 times slower. "
                "Use --precision fp32."
            )
        precision = self.precision.replace("auto", "bf16" if is_native else "fp32")
        return replace(self, device=device, precision=precision)

    def describe(self) -> str:
        """What timings depend on. They are never averaged across two such texts."""
        import torch

        if self.is_cuda:
            name = torch.cuda.get_device_name(self.device)
        else:
            processor = torch.cpu.get_capabilities().get("cpu_name") or "CPU"
            instructions = torch.backends.cpu.get_cpu_capability()
            threads = torch.get_num_threads()
            name = f"{processor} ({instructions}), {threads} thread{'s' if threads > 1 else ''}"
        shared = f", shared by {self.shared_by} jobs" if self.shared_by > 1 else ""
        return f"{name}, {self.precision}{shared}"

    def synchronise(self) -> None:
        if self.is_cuda:
            import torch

            torch.cuda.synchronize(self.device)

    def free_bytes(self) -> int:
        """This worker's share of the memory that is free now."""
        if self.is_cuda:
            import torch

            free = torch.cuda.mem_get_info(self.device)[0]
        else:
            used = psutil.Process().memory_info().rss
            free = min([psutil.virtual_memory().available, *(n - used for n in _cgroup_limits())])
        return max(free, 0) // self.shared_by


def _cgroup_limits() -> list[int]:
    """The memory limits of a container or a Slurm job, which psutil does not see."""
    membership = Path("/proc/self/cgroup")
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            file = Path("/sys/fs/cgroup", controllers, folder.relative_to("/"), name)
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                limits.append(int(limit))
    return limits


def device_names(devices: str, precision: str) -> list[str]:
    """Check the spelling of `--device` and `--precision`, without touching the hardware."""
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    names = list(dict.fromkeys(name.strip().lower() for name in devices.split(",")))
    for name in names:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d*))?", name):
            raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:0"])
    if len(names) > 1 and not all(name.startswith("cuda:") for name in names):
        raise UsageError("Several devices must all be GPUs, as in --device cuda:0,cuda:1.")
    return names


def _has_native_bf16(device: str) -> bool:
    import torch

    if device == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))
    return torch.cuda.get_device_capability(device)[0] >= 8
