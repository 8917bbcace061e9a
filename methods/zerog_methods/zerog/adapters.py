"""LoRA on an encoder's attention queries and values, through peft."""

from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model
from transformers.pytorch_utils import Conv1D

from zerog_bench import UsageError
from zerog_methods.zerog import TrainingSettings

_QUERY_AND_VALUE = (
    ["query", "value"],  # BERT, RoBERTa
    ["q_lin", "v_lin"],  # DistilBERT
    ["q", "v"],  # MPNet, T5
    ["query_proj", "value_proj"],  # DeBERTa
    ["q_proj", "v_proj"],  # Llama, Mistral, Qwen, Gemma
    # These families make queries, keys and values with one matrix, so the keys adapt too.
    ["Wqkv"],  # ModernBERT
    ["qkv_proj"],  # Phi-3
    ["query_key_value"],  # GPT-NeoX, BLOOM
    ["c_attn"],  # GPT-2
)


def add_lora(model: Any, settings: TrainingSettings) -> Any:
    """Put adapters into `model`, in place, and return the peft model that manages them."""
    layers = {name.rpartition(".")[2]: module for name, module in model.named_modules()}
    targets = next((names for names in _QUERY_AND_VALUE if layers.keys() >= {*names}), None)
    if targets is None:
        raise UsageError(
            f"ZeroG cannot put LoRA on a '{model.config.model_type}' encoder, since it finds no "
            "query and value projections there. Choose another encoder, or zerog-full-tuning."
        )
    config = LoraConfig(
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        lora_dropout=settings.lora_dropout,
        target_modules=targets,
        fan_in_fan_out=isinstance(layers[targets[0]], Conv1D),
    )
    adapted = get_peft_model(model, config).eval()
    # The encoder's own dropout stays off.
    for name, module in model.named_modules():
        if name.endswith("lora_dropout"):
            module.train()
    return adapted


def save_lora(adapted: Any, folder: Path) -> None:
    """Write a peft adapter. It names its base model, unless that is a folder of this machine."""
    config = adapted.active_peft_config
    if Path(config.base_model_name_or_path).expanduser().is_dir():
        config.base_model_name_or_path = ""
    adapted.save_pretrained(folder, save_embedding_layers=False)
    # peft's model card is a blank form that names the base model again.
    (folder / "README.md").unlink(missing_ok=True)
