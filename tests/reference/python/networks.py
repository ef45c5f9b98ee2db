"""Each backbone as its own package builds and runs it."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import fastervit
import numpy as np
import open_clip
import timm
import torch
import transformers
from cbam import add_cbam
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
    "vit-base-21k": "vit_base_patch16_224.augreg_in21k",
    "deit-base": "deit_base_patch16_224.fb_in1k",
    "deit-base-distilled": "deit_base_distilled_patch16_224.fb_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnext50": "resnext50_32x4d.tv2_in1k",
    "maxvit-tiny": "maxvit_tiny_tf_224.in1k",
    "maxvit-small": "maxvit_small_tf_224.in1k",
    "maxvit-base": "maxvit_base_tf_224.in1k",
    "xcit-tiny": "xcit_tiny_12_p16_224.fb_in1k",
    "xcit-small": "xcit_small_12_p16_224.fb_in1k",
    "vgg16": "vgg16.tv_in1k",
    "mobilenetv3-small": "mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3-large": "mobilenetv3_large_100.ra_in1k",
    "densenet121": "densenet121.ra_in1k",
    "efficientnet-b0": "efficientnet_b0.ra_in1k",
}
FASTERVIT = {"fastervit-0": "faster_vit_0_224"}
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


def from_fastervit(name: str, size: int) -> Reference:
    module = fastervit.create_model(name, resolution=size)
    settings = module.pretrained_cfg
    return Reference(
        module,
        lambda photo: [module.forward_features(photo).mean((2, 3))],
        settings["mean"],
        settings["std"],
    )


def unsettle(module: torch.nn.Module) -> None:
    """Fresh norms, biases and scales are 0 or 1, which would hide a wrong use of them."""
    for name, tensor in module.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.7, 1.5)
        elif name.endswith("temperature"):
            tensor.uniform_(1, 5)
        elif name.endswith("bias_table"):
            tensor.normal_()
        elif name.endswith("weight") and tensor.ndim > 1:
            # Fresh layers are so faint that attention is even and branches hardly count.
            tensor.normal_(std=tensor[0].numel() ** -0.5)
        elif tensor.is_floating_point() and (tensor.ndim == 1 or "token" in name):
            tensor.add_(torch.randn_like(tensor) * 0.1)


def save(backbone: str, module: torch.nn.Module, path: str) -> None:
    """FasterViT is published as its training script saved it, with more than the weights."""
    saved: dict[str, object] = module.state_dict()
    if backbone in FASTERVIT:
        saved = {
            "epoch": 300,
            "args": Namespace(model=FASTERVIT[backbone]),
            "state_dict": saved,
            "state_dict_ema": saved,
            "optimizer": {"state": {0: {"exp_avg": torch.zeros(2)}}},
        }
    torch.save(saved, path)


def build(backbone: str, size: int, pretrained: bool) -> Reference:
    if backbone in TRANSFORMERS:
        return from_transformers(TRANSFORMERS[backbone])
    if backbone in OPEN_CLIP:
        return from_open_clip(OPEN_CLIP[backbone])
    if backbone in FASTERVIT:
        return from_fastervit(FASTERVIT[backbone], size)
    return from_timm(TIMM[backbone], size, pretrained)


@torch.no_grad()
def run(
    backbone: str, size: int, random_checkpoint: str | None, cbam: bool = False
) -> dict[str, object]:
    """A photo and its features. With a path, the weights are random and are saved there."""
    torch.manual_seed(0)
    reference = build(backbone, size, pretrained=random_checkpoint is None)
    if cbam:
        add_cbam(reference.module)
    reference.module.eval()
    if random_checkpoint:
        unsettle(reference.module)
        save(backbone, reference.module, random_checkpoint)
    pixels = np.asarray(Image.open(SAMPLE).resize((size, size)))
    photo = torch.tensor((pixels / 255 - reference.mean) / reference.std).float()
    features = reference.features(photo.permute(2, 0, 1)[None])
    assert features[0].std() > 0.05, "features this faint would match whatever the network did"
    return {"pixels": pixels.tolist(), "features": [part.tolist() for part in features]}


if __name__ == "__main__":
    serve(run)
