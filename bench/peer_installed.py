"""The pipeline as installed: Ultralytics and timm, PyTorch f32, all cores, a photo at a time."""

import json
import os

import cv2
import timm
import torch
from peer_common import CLASSES, CLASSIFIER, CLASSIFIER_SIZE, DETECTOR, DETECTOR_SIZE, photos
from ultralytics import YOLO


def main() -> None:
    torch.set_grad_enabled(False)
    paths = photos()
    detector = YOLO(DETECTOR)
    classifier = timm.create_model(CLASSIFIER, img_size=CLASSIFIER_SIZE, num_classes=CLASSES).eval()
    for path in paths:
        photo = cv2.imread(str(path))
        boxes = detector(photo, imgsz=DETECTOR_SIZE, verbose=False)[0].boxes.xyxy
        if len(boxes):
            left, top, right, bottom = boxes[0].int().tolist()
            photo = photo[top : bottom + 1, left : right + 1]
        # Ultralytics leaves one core idle unless told otherwise.
        torch.set_num_threads(os.cpu_count())
        crop = cv2.cvtColor(cv2.resize(photo, (CLASSIFIER_SIZE,) * 2), cv2.COLOR_BGR2RGB)
        scores = classifier(torch.from_numpy(crop).permute(2, 0, 1)[None] / 255)
        print(json.dumps({"file": path.name, "class": scores.argmax().item()}), flush=True)


if __name__ == "__main__":
    main()
