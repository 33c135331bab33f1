"""Loading a pretrained network, as a function from texts or images to rows of length 1."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.errors import InputError
from hilbertian.hardware import cores

Network = Callable[[list[Any]], np.ndarray]

_ROUNDING = 1e-3  # the most that a vector's entry may differ between two calls


def load_network(folder: Path, name: str, kind: str) -> Network:
    """Load the model in `folder`, and refuse it unless it gives an input the same vector twice."""
    import torch
    import transformers
    from PIL import Image

    torch.set_num_threads(cores())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    what, load = ("documents", _of_texts) if kind == "texts" else ("photos", _of_photos)
    trial = "A trial." if kind == "texts" else Image.radial_gradient("L").convert("RGB")
    try:
        network = load(str(folder))
        first, second = network([trial]), network([trial])
    except MemoryError:
        raise
    except Exception as error:  # each architecture fails in its own way
        raise InputError(
            f"{name} cannot be loaded as a model of {what}, with safetensors weights: {error}"
        ) from error
    if not np.allclose(first, second, rtol=0, atol=_ROUNDING):
        raise InputError(
            f"{name} does not give the same input the same vector twice. Choose another "
            "`embedding`."
        )
    return network


def _of_texts(folder: str) -> Network:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(folder, local_files_only=True)
    return lambda texts: model.encode(texts, normalize_embeddings=True)


def _of_photos(folder: str) -> Network:
    import torch
    import transformers
    from sentence_transformers.util import get_device_name

    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    config = transformers.AutoConfig.from_pretrained(folder)
    if hasattr(config, "mask_ratio"):  # ViT-MAE would hide random patches, as in its training
        config.mask_ratio = 0.0
    model = transformers.AutoModel.from_pretrained(folder, config=config)
    if has_two_towers := hasattr(model, "text_model"):  # as CLIP and SigLIP have
        model = model.vision_model
    stored = next(model.parameters()).dtype
    dtype = torch.float32 if stored == torch.bfloat16 else stored  # NumPy has no bfloat16
    device = get_device_name()  # the one that documents get
    model = model.to(device, dtype).eval()

    def embed(images: list[Any]) -> np.ndarray:
        """Join the model's summary of each image and its mean patch, which weigh alike."""
        inputs = processor(images=images, return_tensors="pt").to(device=device, dtype=dtype)
        with torch.inference_mode():
            output = model(**inputs)
        tokens = output.last_hidden_state
        if tokens.ndim != 3:  # a convolutional network's channels × height × width
            summary = mean = tokens.mean((2, 3))
        elif has_two_towers:  # SigLIP has no class token
            summary, mean = output.pooler_output, tokens.mean(1)
        else:
            summary, mean = tokens[:, 0], tokens[:, 1:].mean(1)
        parts = [torch.nn.functional.normalize(part) for part in (summary, mean)]
        return torch.cat(parts, 1).cpu().numpy() / np.sqrt(2)

    return embed
