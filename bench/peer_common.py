"""What both Python pipelines share: a photo goes through YOLOv8n, then one crop through DINOv2-S.

Their weights are random, which takes the same time and needs no AGPL download.
"""

import sys
from pathlib import Path

DETECTOR = "yolov8n.yaml"
DETECTOR_SIZE = 640
CLASSIFIER = "vit_small_patch14_dinov2"
CLASSIFIER_SIZE = 224
CLASSES = 120


def photos() -> list[Path]:
    return sorted(Path(sys.argv[1]).iterdir())
