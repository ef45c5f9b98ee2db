"""What a user would do in place of `teach`: fine-tune timm's ResNet-50 (AdamW 1e-3, bf16, 224 px)."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision import transforms

BATCH = 32
Photos = list[tuple[Path, int]]


def autocast(device: str, wanted: bool = True) -> torch.autocast:
    """A CPU without bf16 would emulate it, many times slower than f32, and flatter instar."""
    has = torch.cpu.get_capabilities().get
    pays = device != "cpu" or any(map(has, ("avx512_bf16", "amx_bf16", "bf16")))
    return torch.autocast(device, torch.bfloat16, enabled=wanted and pays)


def read(data: Path, split: str) -> Photos:
    """One split of IP102 lists, or of class folders."""
    if (listing := data / f"{split}.txt").exists():
        rows = map(str.split, listing.read_text().splitlines())
        return [(data / "images" / name, int(label)) for name, label in rows]
    classes = sorted(folder.name for folder in (data / "train").iterdir())
    return [(path, classes.index(path.parent.name)) for path in sorted(data.glob(f"{split}/*/*"))]


def batches(photos: Photos, training: bool) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    augment = [transforms.RandomResizedCrop(224, (0.35, 1)), transforms.RandomHorizontalFlip()]
    prepare = transforms.Compose(
        [
            *(augment if training else [transforms.Resize(236), transforms.CenterCrop(224)]),
            transforms.ToTensor(),
            transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
        ]
    )
    for places in torch.randperm(len(photos)).split(BATCH):
        chosen = [photos[place] for place in places]
        inputs = torch.stack([prepare(Image.open(path).convert("RGB")) for path, _ in chosen])
        yield (
            inputs.to(memory_format=torch.channels_last),
            torch.tensor([label for _, label in chosen]),
        )


def main(data: Path, epochs: int) -> None:
    torch.manual_seed(0)
    train, test = read(data, "train"), read(data, "test")
    classes = 1 + max(label for _, label in train)
    model = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=classes)
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 1e-3, epochs * -(-len(train) // BATCH)
    )

    start = time.perf_counter()
    for _ in range(epochs):
        for inputs, labels in batches(train, training=True):
            with autocast("cpu"):
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    seconds = time.perf_counter() - start

    model.eval()
    with torch.inference_mode():
        right = sum(
            (model(x).argmax(1) == y).sum().item() for x, y in batches(test, training=False)
        )
    print(json.dumps({"seconds": seconds, "accuracy": right / len(test)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
