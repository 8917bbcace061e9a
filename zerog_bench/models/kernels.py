"""Faster ways to do a model's two costly operations. Without them it gives the same results."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from zerog_bench.system.hardware import Hardware

_USUAL_ROWS = 1024
_REGISTER_BYTES = 64
_NARROW = 16  # A narrower layer, such as an adapter, gains nothing.


def _has_onednn(is_bf16: bool) -> bool:
    """PyTorch's own fp32 products go through MKL, which leaves an AMD core's AVX-512 unused. Its
    bf16 products arrange the weight again for each batch."""
    is_x86, onednn = torch.backends.cpu.get_cpu_capability().startswith("AVX"), torch.ops.mkldnn
    is_built = is_x86 and hasattr(onednn, "_linear_pointwise")
    return is_built and (not is_bf16 or onednn._is_mkldnn_bf16_supported())


class Kernels(TorchFunctionMode):
    """Inside, and in this thread alone, linear layers and attention take the fastest path.

    It keeps a converted copy of each weight, so it serves one pass over some batches, in which
    no weight changes.
    """

    def __init__(self, hardware: Hardware, *, attention: bool = True) -> None:
        """`attention` is for the encoder, in which only the first of equal queries counts."""
        super().__init__()
        self._takes_attention = attention
        self._is_bf16 = hardware.precision == "bf16"
        self._is_cpu = not hardware.is_cuda
        self._uses_onednn = self._is_cpu and _has_onednn(self._is_bf16)
        self._as_bf16 = cache(Tensor.bfloat16)
        self._packed = cache(_packed)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is functional.linear:
            func = self._linear
        elif self._takes_attention and func is functional.scaled_dot_product_attention:
            func = self._attention
        return func(*args, **kwargs or {})

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not (isinstance(weight, torch.nn.Parameter) and weight.dtype == torch.float32):
            return functional.linear(input, weight, bias)
        if self._uses_onednn and self._suits_onednn(input, weight):
            if self._is_bf16:
                input, bias = input.bfloat16(), None if bias is None else bias.bfloat16()
            product: Tensor = _Linear.apply(input, weight, bias, self._packed)
            return product
        if self._is_bf16 and not weight.requires_grad:
            weight = self._as_bf16(weight)  # Autocast would convert it again for each batch.
        return functional.linear(input, weight, bias)

    def _suits_onednn(self, rows: Tensor, weight: Tensor) -> bool:
        is_wide = min(rows.dim(), weight.dim()) > 1 and min(*weight.shape, rows.numel()) >= _NARROW
        # A plugin may switch autocast on, and a model may switch it off for a layer.
        is_as_asked = torch.is_autocast_enabled("cpu") == self._is_bf16
        fits = self._is_bf16 or rows.dtype == weight.dtype
        return is_wide and is_as_asked and fits and rows.layout == torch.strided

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        *more: Any,
        **rest: Any,
    ) -> Tensor:
        """query, key and value are texts × heads × tokens × width."""
        attend = functional.scaled_dot_product_attention
        if more or rest.get("is_causal") or rest.get("dropout_p") or query.shape != key.shape:
            return attend(query, key, value, attn_mask, *more, **rest)
        tokens = query.shape[-2]
        if query.stride(-2) == 0:  # One query stands for all, as after `first_token_only`.
            query = query[..., :1, :]
            attn_mask = None if attn_mask is None else attn_mask[..., :1, :]
        if self._is_cpu and self._is_bf16:  # The fused kernel is slow there.
            result = _plain_attention(query, key, value, attn_mask, rest.get("scale"))
        else:
            result = attend(query, key, value, attn_mask, **rest)
        return result.expand(*result.shape[:-2], tokens, -1)


def _plain_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None
) -> Tensor:
    # Not −∞: under a sliding window, a padding token may see no token at all.
    hidden, tokens = torch.finfo(value.dtype).min, key.shape[-2]
    if mask is None:
        mask = value.new_zeros(tokens)
    elif mask.dtype == torch.bool:
        mask = torch.where(mask, value.new_zeros(()), hidden)
    # Softmax is several times as fast on rows that fill whole vector registers.
    more = -tokens % (_REGISTER_BYTES // value.itemsize)
    key, value = (functional.pad(part, (0, 0, 0, more)) for part in (key, value))
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.transpose(-2, -1)
    scores += functional.pad(mask, (0, more), value=hidden)
    return scores.softmax(dim=-1) @ value


def _packed(weight: Tensor, transposed: bool, dtype: torch.dtype) -> Any:
    """The weight in the blocks that oneDNN multiplies by."""
    plain = weight.detach().T.contiguous() if transposed else weight.detach()
    return torch.ops.mkldnn._reorder_linear_weight(plain.to(dtype), _USUAL_ROWS)


class _Linear(torch.autograd.Function):
    """`functional.linear`, with the products by the weight done by oneDNN."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None, packed: Any) -> Any:
        ctx.weight, ctx.packed = weight, packed
        ctx.save_for_backward(rows if weight.requires_grad else None)
        return _product(rows, packed(weight, False, rows.dtype), bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        of_rows, of_weight, of_bias, _ = ctx.needs_input_grad
        (rows,), flat = ctx.saved_tensors, gradient.reshape(-1, gradient.shape[-1])
        return (
            _product(gradient, ctx.packed(ctx.weight, True, flat.dtype), None) if of_rows else None,
            flat.T @ rows.reshape(len(flat), -1) if of_weight else None,
            flat.sum(dim=0) if of_bias else None,
            None,
        )


def _product(rows: Tensor, packed: Any, bias: Tensor | None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")
