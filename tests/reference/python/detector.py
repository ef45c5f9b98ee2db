"""YOLOv8 as Ultralytics computes it, and average precision as pycocotools does."""

from types import SimpleNamespace

import numpy as np
import torch
from networks import SAMPLE, unsettle
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import save_file
from serve import serve
from ultralytics.nn.tasks import DetectionModel

NAMES = {0: "moth", 1: "蚜虫", 2: "leaf miner"}


def build(backbone: str, checkpoint: str) -> DetectionModel:
    """Saves random weights as Ultralytics does: the whole module, in half precision."""
    torch.manual_seed(0)
    model = DetectionModel(f"{backbone}.yaml", nc=len(NAMES), verbose=False)
    model.names = NAMES
    steps = model.model[-1].dfl.conv.weight.clone()
    with torch.no_grad():
        unsettle(model)
        model.model[-1].dfl.conv.weight.copy_(steps)
        # Small boxes, which small insects can be assigned to.
        for branch in model.model[-1].cv2:
            branch[-1].bias.copy_(torch.arange(64) % 16 * -0.5)
    torch.save(
        {"epoch": -1, "ema": None, "model": model.half(), "train_args": {"imgsz": 320}}, checkpoint
    )
    return model.float()


def photos(width: int, height: int) -> torch.Tensor:
    names = ["ladybird.jpg", "bee.jpg", "grasshopper.png"]
    images = [Image.open(SAMPLE.with_name(name)).convert("RGB") for name in names]
    return torch.tensor(np.stack([image.resize((width, height)) for image in images]))


def outputs(backbone: str, checkpoint: str, width: int, height: int) -> dict[str, object]:
    model, pixels = build(backbone, checkpoint).eval(), photos(width, height)[:1]
    with torch.no_grad():
        rows = model(pixels.permute(0, 3, 1, 2) / 255)[0][0].T
    assert rows[:, 2].std() > 1, "boxes this alike would match whatever the network did"
    centres, halves = rows[:, :2], rows[:, 2:4] / 2
    boxes = torch.cat([centres - halves, centres + halves], 1)
    logits = rows[:, 4:].double().logit()
    return {"pixels": pixels.tolist(), "boxes": boxes.tolist(), "logits": logits.tolist()}


def step(checkpoint: str, after: str, size: int, boxes: list[list[float]]) -> dict[str, object]:
    """One step of plain descent. A box is its photo, its class and its four sides."""
    model, pixels = build("yolov8n", checkpoint).train(), photos(size, size)
    model.args = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    criterion, rows, assigned = model.init_criterion(), torch.tensor(boxes), []
    criterion.assigner.register_forward_hook(lambda _, __, out: assigned.append(out[2].sum(2)))
    low, high = rows[:, 2:4] / size, rows[:, 4:] / size
    batch = {
        "batch_idx": rows[:, 0],
        "cls": rows[:, 1],
        "bboxes": torch.cat([(low + high) / 2, high - low], 1),
    }
    loss = criterion(model(pixels.permute(0, 3, 1, 2) / 255), batch)[0].sum()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
    learned = {name: own for name, own in model.named_parameters() if own.grad is not None}
    save_file({name: own - 0.1 * own.grad for name, own in learned.items()}, after)
    return {"pixels": pixels.tolist(), "loss": loss.item(), "assigned": assigned[0].tolist()}


def precision(truths: list[dict], guesses: list[dict], photos: int, classes: int) -> list[float]:
    """mAP50 and mAP50-95."""
    labels = COCO()
    labels.dataset = {
        "info": {},
        "images": [{"id": photo} for photo in range(photos)],
        "categories": [{"id": number} for number in range(classes)],
        "annotations": [{"id": number, "area": 1, **own} for number, own in enumerate(truths, 1)],
    }
    labels.createIndex()
    scoring = COCOeval(labels, labels.loadRes(guesses), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    return [scoring.stats[1], scoring.stats[0]]


TASKS = {task.__name__: task for task in (outputs, step, precision)}
serve(lambda task, **settings: TASKS[task](**settings))
