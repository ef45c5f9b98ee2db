"""Each backbone as its own package builds and runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import open_clip
import timm
import torch
import transformers
from PIL import Image
from serve import serve

SAMPLE = Path(__file__).parents[3] / "samples" / "ladybird.jpg"

TRANSFORMERS = {
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "vit-base": "google/vit-base-patch16-224",
}
TIMM = {
    "dinov2-small-registers": "vit_small_patch14_reg4_dinov2.lvd142m",
    "dinov2-base-registers": "vit_base_patch14_reg4_dinov2.lvd142m",
    "deit-base": "deit_base_patch16_224.fb_in1k",
    "deit-base-distilled": "deit_base_distilled_patch16_224.fb_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnext50": "resnext50_32x4d.tv2_in1k",
}
OPEN_CLIP = {"bioclip": "ViT-B-16", "bioclip-2": "ViT-L-14"}


@dataclass
class Reference:
    module: torch.nn.Module
    features: Callable[[torch.Tensor], list[torch.Tensor]]
    mean: list[float]
    std: list[float]


def from_transformers(repository: str) -> Reference:
    module = transformers.AutoModel.from_pretrained(repository)
    processor = transformers.AutoImageProcessor.from_pretrained(repository)

    def features(photo: torch.Tensor) -> list[torch.Tensor]:
        outputs = module(photo, output_hidden_states=True)
        tokens = [outputs.last_hidden_state, module.layernorm(outputs.hidden_states[-2])]
        return [token[:, 0] for token in tokens[: 2 if "dinov2" in repository else 1]]

    return Reference(module, features, processor.image_mean, processor.image_std)


def from_timm(name: str, size: int, pretrained: bool) -> Reference:
    sized = {"img_size": size} if name.startswith(("vit", "deit")) else {}
    module = timm.create_model(name, pretrained=pretrained, **sized)

    def features(photo: torch.Tensor) -> list[torch.Tensor]:
        pooled = [module.forward_head(module.forward_features(photo), pre_logits=True)]
        if "dinov2" in name:
            _, [(_, leading)] = module.forward_intermediates(
                photo, [-2], return_prefix_tokens=True, norm=True
            )
            pooled.append(leading[:, 0])
        return pooled

    return Reference(module, features, module.pretrained_cfg["mean"], module.pretrained_cfg["std"])


def from_open_clip(name: str) -> Reference:
    tiny_text = {"context_length": 4, "vocab_size": 8, "width": 8, "heads": 1, "layers": 1}
    module = open_clip.create_model(name, text_cfg=tiny_text)
    settings = module.visual.preprocess_cfg
    return Reference(
        module, lambda photo: [module.encode_image(photo)], settings["mean"], settings["std"]
    )


def unsettle(module: torch.nn.Module) -> None:
    """Fresh norms, biases and scales are 0 or 1, which would hide a wrong use of them."""
    for name, tensor in module.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.7, 1.5)
        elif tensor.is_floating_point() and (tensor.ndim == 1 or "token" in name):
            tensor.add_(torch.randn_like(tensor) * 0.1)


def build(backbone: str, size: int, pretrained: bool) -> Reference:
    if backbone in TRANSFORMERS:
        return from_transformers(TRANSFORMERS[backbone])
    if backbone in OPEN_CLIP:
        return from_open_clip(OPEN_CLIP[backbone])
    return from_timm(TIMM[backbone], size, pretrained)


@torch.no_grad()
def run(backbone: str, size: int, random_checkpoint: str | None) -> dict[str, object]:
    """A photo and its features. With a path, the weights are random and are saved there."""
    torch.manual_seed(0)
    reference = build(backbone, size, pretrained=random_checkpoint is None)
    reference.module.eval()
    if random_checkpoint:
        unsettle(reference.module)
        torch.save(reference.module.state_dict(), random_checkpoint)
    pixels = np.asarray(Image.open(SAMPLE).resize((size, size)))
    photo = torch.tensor((pixels / 255 - reference.mean) / reference.std).float()
    features = reference.features(photo.permute(2, 0, 1)[None])
    return {"pixels": pixels.tolist(), "features": [part.tolist() for part in features]}


serve(run)
