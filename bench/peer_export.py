"""Writes the tuned pipeline's two networks into the current folder."""

import cv2
import nncf
import numpy as np
import openvino as ov
import timm
import torch
from peer_common import CLASSES, CLASSIFIER, CLASSIFIER_SIZE, DETECTOR, DETECTOR_SIZE, photos
from ultralytics import YOLO


def convert(module: torch.nn.Module, size: int) -> ov.Model:
    """The network for one photo's bytes, as OpenCV holds them."""
    shape = (1, 3, size, size)
    module.eval()(torch.zeros(shape))
    model = ov.convert_model(torch.export.export(module, (torch.zeros(shape),)), input=shape)
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).reverse_channels().scale(255)
    return steps.build()


def main() -> None:
    detector = YOLO(DETECTOR).model.fuse(verbose=False)
    detector.model[-1].export = True
    ov.save_model(convert(detector, DETECTOR_SIZE), "detector.xml")

    classifier = timm.create_model(
        CLASSIFIER, pretrained=False, img_size=CLASSIFIER_SIZE, num_classes=CLASSES
    )
    size = (CLASSIFIER_SIZE, CLASSIFIER_SIZE)
    examples = [cv2.resize(cv2.imread(str(path)), size)[np.newaxis] for path in photos()[:16]]
    quantised = nncf.quantize(
        convert(classifier, CLASSIFIER_SIZE),
        nncf.Dataset(examples),
        subset_size=len(examples),
        model_type=nncf.ModelType.TRANSFORMER,
    )
    ov.save_model(quantised, "classifier.xml")


if __name__ == "__main__":
    main()
