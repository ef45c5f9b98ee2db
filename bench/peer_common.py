"""What both Python pipelines share: a photo goes through YOLOv8n, then one crop through DINOv2-S.

Their weights are random, which takes the same time and needs no AGPL download.
"""

import argparse
from pathlib import Path

DETECTOR = "yolov8n.yaml"
DETECTOR_SIZE = 640
CLASSIFIER = "vit_small_patch14_dinov2"
CLASSIFIER_SIZE = 224
CLASSES = 120


def arguments() -> tuple[list[Path], bool]:
    """The photos, and whether to run the detector."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-detector", action="store_true")
    options = parser.parse_args()
    return sorted(options.folder.iterdir()), not options.no_detector
