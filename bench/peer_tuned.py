"""The pipeline as an expert would tune it: OpenVINO in throughput mode, a bf16 detector, an int8
classifier, 8-bit input, OpenCV decoding at a reduced scale, and one thread a core."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import openvino as ov
from peer_common import CLASSIFIER_SIZE, DETECTOR_SIZE, photos
from PIL import Image


def main() -> None:
    paths = photos()
    cv2.setNumThreads(1)
    cores, core, own = os.cpu_count(), ov.Core(), threading.local()
    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": str(cores),
        "CACHE_DIR": "compiled",
    }
    names = ["classifier", "detector"]
    models = {name: core.compile_model(f"{name}.xml", "CPU", settings) for name in names}

    def start_thread() -> None:
        own.requests = {name: model.create_infer_request() for name, model in models.items()}

    def identify(path: Path) -> str:
        is_large = max(Image.open(path).size) >= 4 * DETECTOR_SIZE
        photo = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_4 if is_large else cv2.IMREAD_COLOR)
        scale = DETECTOR_SIZE / max(photo.shape)
        fitted = cv2.resize(photo, None, fx=scale, fy=scale)
        canvas = np.full((1, DETECTOR_SIZE, DETECTOR_SIZE, 3), 114, np.uint8)
        canvas[0, : fitted.shape[0], : fitted.shape[1]] = fitted
        found = own.requests["detector"].infer(canvas, share_inputs=True, share_outputs=True)[0][0]
        best = found[4:].max(axis=0).argmax()
        if found[4:, best].max() > 0.25:
            x, y, width, height = (found[:4, best] / scale).astype(int)
            photo = photo[max(y - height // 2, 0) :, max(x - width // 2, 0) :][:height, :width]
        crop = cv2.resize(photo, (CLASSIFIER_SIZE, CLASSIFIER_SIZE))[np.newaxis]
        scores = own.requests["classifier"].infer(crop, share_inputs=True)[0]
        return json.dumps({"file": path.name, "class": int(scores.argmax())})

    with ThreadPoolExecutor(cores, initializer=start_thread) as pool:
        for line in pool.map(identify, paths):
            print(line, flush=True)


if __name__ == "__main__":
    main()
