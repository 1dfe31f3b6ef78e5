"""Write a tiny random-weight model that mlx-lm can split by tensor and by pipeline.

Needs mlx-lm. SmolLM2 allows neither: its 9 heads do not halve, and mlx-lm's Llama has no
pipeline. This is a Qwen2 with SmolLM2's tokenizer, and it writes noise.
"""

import argparse
from pathlib import Path

import mlx.core as mx
from mlx_lm.models import qwen2
from mlx_lm.utils import save_config, save_model
from transformers import AutoTokenizer

p = argparse.ArgumentParser(description=__doc__.splitlines()[0])
p.add_argument("out", type=Path, help="a folder")
p.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
p.add_argument("--seed", type=int, default=0)
a = p.parse_args()

tokenizer = AutoTokenizer.from_pretrained(a.tokenizer)
config = {
    "model_type": "qwen2",
    "hidden_size": 64,
    "intermediate_size": 256,
    # These three divide among two or four ranks.
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "rms_norm_eps": 1e-5,
    "max_position_embeddings": 8192,
    "vocab_size": len(tokenizer),
    "eos_token_id": tokenizer.eos_token_id,
    "tie_word_embeddings": False,
}

mx.random.seed(a.seed)
save_model(a.out, qwen2.Model(qwen2.ModelArgs.from_dict(config)))
save_config(config, a.out / "config.json")
tokenizer.save_pretrained(a.out)
