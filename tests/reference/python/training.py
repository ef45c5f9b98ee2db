"""Training steps and Grad-CAM in plain PyTorch, from the papers' equations."""

from pathlib import Path

import networks
import numpy as np
import torch
from cbam import add_cbam
from PIL import Image
from safetensors.torch import save_file
from serve import serve

CLASSES, CENTRES, SMOOTHING, MIX = 3, 2, 0.1, 0.7
TRUTHS = [0, 2, 1]
OPTIMISERS = {
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "sgd": lambda weights, **settings: torch.optim.SGD(weights, momentum=0.9, **settings),
}


class Classifier(torch.nn.Module):
    """A backbone under the multi-centre head."""

    def __init__(self, backbone: str, size: int, cbam: bool) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.reference = networks.build(backbone, size, pretrained=False)
        self.backbone = self.reference.module
        if cbam:
            add_cbam(self.backbone)
        with torch.no_grad():
            if backbone not in networks.TRANSFORMERS:
                networks.unsettle(self.backbone)
            width = self.eval().features(torch.zeros(1, size, size, 3)).shape[1]
        for module in self.backbone.modules():
            if hasattr(module, "drop_prob"):
                module.drop_prob = 0.0
        self.head = torch.nn.Linear(width, CLASSES * CENTRES)

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        mean, std = torch.tensor(self.reference.mean), torch.tensor(self.reference.std)
        return self.reference.features(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))[0]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(pixels)).view(-1, CLASSES, CENTRES).amax(2)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        if hasattr(self.backbone, "save_pretrained"):
            self.backbone.save_pretrained(folder)
            (folder / "model.safetensors").rename(folder / "backbone")
        else:
            torch.save(self.backbone.state_dict(), folder / "backbone")
        save_file(self.head.state_dict(prefix="classifier."), folder / "head")


def photos(size: int) -> torch.Tensor:
    names = ["ladybird.jpg", "bee.jpg", "grasshopper.png"]
    images = [Image.open(networks.SAMPLE.with_name(name)).convert("RGB") for name in names]
    return torch.tensor(np.stack([image.resize((size, size)) for image in images])).float()


def smoothed_loss(logits: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    targets = torch.full_like(logits, SMOOTHING / (CLASSES - 1))
    targets[range(len(truths)), truths] = 1 - SMOOTHING
    return -(targets * logits.log_softmax(1)).sum(1).mean()


def steps(
    model: Classifier, pixels: torch.Tensor, optimiser: str, rates: list[float], decay: float
) -> list[float]:
    """Mixup as its paper writes it: the inputs are mixed, and so are the two losses."""
    stepper = OPTIMISERS[optimiser](model.train().parameters(), lr=0, weight_decay=decay)
    truths, partners, losses = torch.tensor(TRUTHS), [2, 0, 1], []
    for rate in rates:
        stepper.param_groups[0]["lr"] = rate
        logits = model(MIX * pixels + (1 - MIX) * pixels[partners])
        loss = MIX * smoothed_loss(logits, truths) + (1 - MIX) * smoothed_loss(
            logits, truths[partners]
        )
        stepper.zero_grad()
        loss.backward()
        stepper.step()
        losses.append(loss.item())
    return losses


def grad_cam(model: Classifier, pixels: torch.Tensor, layer: str) -> list[list[float]]:
    """The first photo's map for each class."""
    seen, maps = [], []
    model.backbone.get_submodule(layer).register_forward_hook(lambda _, __, out: seen.append(out))
    for score in model.eval()(pixels[:1])[0]:
        values, gradients = seen[0][0], torch.autograd.grad(score, seen, retain_graph=True)[0][0]
        if values.ndim == 2:
            values, gradients = values[1:].T, gradients[1:].T
        heats = (gradients.flatten(1).mean(1) @ values.flatten(1)).relu()
        maps.append((heats / heats.max()).nan_to_num().tolist())
    return maps


def answer(folder: str, backbone: str, size: int, cbam: bool, task: str, settings: dict) -> object:
    model, pixels = Classifier(backbone, size, cbam), photos(size)
    model.save(Path(folder) / "before")
    result = {"steps": steps, "grad_cam": grad_cam}[task](model, pixels, **settings)
    model.save(Path(folder) / "after")
    return {"pixels": pixels.int().tolist(), "result": result}


serve(answer)
