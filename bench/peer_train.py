"""The usual PyTorch training loop for a recipe of either paper. It prints each epoch's speed."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import timm
import torch
from peer_finetune import Photos, autocast, read
from PIL import Image
from torchvision import transforms

sys.path.append(str(Path(__file__).parents[1] / "tests" / "reference" / "python"))
from cbam import add_cbam

BATCH = 32


class Lessons:
    def __init__(self, photos: Photos, size: int, li_net: bool) -> None:
        turn_and_tint = [transforms.RandomRotation(30), transforms.ColorJitter(0.2, 0.2, 0.2)]
        self.photos = photos
        self.prepare = transforms.Compose(
            [
                transforms.Resize((size, size)),
                transforms.RandomHorizontalFlip(),
                *(turn_and_tint if li_net else [transforms.ColorJitter(0.2)]),
                transforms.ToTensor(),
                transforms.Normalize(
                    timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
                ),
            ]
        )

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, place: int) -> tuple[torch.Tensor, int]:
        path, label = self.photos[place]
        return self.prepare(Image.open(path).convert("RGB")), label


def main(data: Path, recipe: str, device: str, epochs: int, tuned: bool) -> None:
    photos, li_net = read(data, "train"), recipe == "li-net-paper"
    classes, centres = 1 + max(label for _, label in photos), 3 if li_net else 1
    model = timm.create_model(
        "resnext50_32x4d" if li_net else "vit_base_patch16_224", num_classes=classes * centres
    )
    if li_net:
        add_cbam(model)
    layout = torch.channels_last if tuned else torch.contiguous_format
    model.to(device, memory_format=layout)
    optimiser = (torch.optim.AdamW if li_net else torch.optim.Adam)(
        model.parameters(), 1e-4, weight_decay=1e-4
    )
    # On a CPU, workers would only take cores from the network.
    workers = 0 if device == "cpu" else os.cpu_count() or 0
    loader = torch.utils.data.DataLoader(
        Lessons(photos, 256 if li_net else 224, li_net),
        BATCH,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=device == "cuda",
    )
    for _ in range(epochs):
        start = time.perf_counter()
        for inputs, labels in loader:
            inputs = inputs.to(device, non_blocking=True, memory_format=layout)
            targets = torch.nn.functional.one_hot(labels.to(device), classes).float()
            if li_net:
                share = torch.distributions.Beta(0.2, 0.2).sample().item()
                inputs, targets = (rows.roll(1, 0).lerp(rows, share) for rows in (inputs, targets))
            with autocast(device, wanted=tuned):
                logits = model(inputs).view(-1, classes, centres).amax(2)
                loss = torch.nn.functional.cross_entropy(logits, targets)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()
        print(
            json.dumps({"photos_a_second": len(photos) / (time.perf_counter() - start)}), flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("recipe")
    parser.add_argument("device")
    parser.add_argument("epochs", type=int)
    parser.add_argument("--tuned", action="store_true", help="autocast and channels last")
    main(**vars(parser.parse_args()))
