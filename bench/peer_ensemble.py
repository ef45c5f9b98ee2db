"""Networks in PyTorch, in f32, on all cores, a photo at a time. `save` writes their weights."""

import json
import sys
from pathlib import Path

import fastervit
import timm
import torch
from PIL import Image
from torchvision.transforms.functional import to_tensor

IN_TIMM = {
    "vit-base": "vit_base_patch16_224",
    "deit-base": "deit_base_patch16_224",
    "maxvit-tiny": "maxvit_tiny_tf_224",
    "xcit-small": "xcit_small_12_p16_224",
    "deit-base-distilled": "deit_base_distilled_patch16_224",
    "resnext50": "resnext50_32x4d",
    "vgg16": "vgg16",
    "mobilenetv3-large": "mobilenetv3_large_100",
    "densenet121": "densenet121",
    "efficientnet-b0": "efficientnet_b0",
}


def main(task: str, names: list[str]) -> None:
    torch.set_grad_enabled(False)
    members = [
        (
            timm.create_model(IN_TIMM[name])
            if name in IN_TIMM
            else fastervit.create_model("faster_vit_0_224")
        ).eval()
        for name in names
    ]
    if task == "save":
        for name, member in zip(names, members, strict=True):
            torch.save(member.state_dict(), f"{name}.pt")
        return
    for path in sorted(Path(task).iterdir()):
        photo = to_tensor(Image.open(path).resize((224, 224)))[None]
        answer = torch.stack([member(photo) for member in members]).sum(0).argmax().item()
        print(json.dumps({"file": path.name, "class": answer}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
