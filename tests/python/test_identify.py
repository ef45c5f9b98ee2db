import csv
import io
import itertools
import pickle
import signal
import subprocess
import sys
import threading
import time

import instar
import numpy as np
import pytest
from PIL import Image
from support import BEE, NAMES, SAMPLES, command, records_by_command


def findings(records):
    return [record.to_dict() | {"file": ""} for record in records]


def test_records_are_those_of_the_command_and_are_typed(starter):
    records = starter.identify(SAMPLES)
    assert [record.to_dict() for record in records] == records_by_command(SAMPLES)
    assert [record.insects[0].label for record in records] == NAMES
    assert records[0].insects[0].box == tuple(records[0].to_dict()["insects"][0]["box"])


def test_options_are_those_of_the_command():
    model = instar.Model.load(fast=True, only=["bee", "ant"], error_rate=1.0, threads=1)
    theirs = records_by_command(SAMPLES, "--fast", "--only=bee,ant", "--error-rate=100%")
    for own in (model, pickle.loads(pickle.dumps(model))):
        assert [record.to_dict() for record in own.identify(SAMPLES)] == theirs


def test_every_kind_of_photo_gives_the_record_of_its_file(starter, tmp_path):
    upright, path = Image.open(BEE).resize((320, 240)), tmp_path / "bee.png"
    upright.save(path)
    array, contents = np.asarray(upright), path.read_bytes()
    kinds = [contents, bytearray(contents), io.BytesIO(contents), array, np.asfortranarray(array)]
    kinds += [upright, upright.convert("RGBA"), instar.Named("mine.png", contents)]
    expected = findings(starter.identify(path))
    assert findings(starter.identify(kinds)) == expected * len(kinds)
    assert findings(starter.identify(np.stack([array, array]))) == expected * 2
    assert starter.identify(kinds[-1])[0].file == "mine.png"

    exif = Image.Exif()
    exif[0x0112], exif.get_ifd(0x8769)[0x9003] = 6, "2026:07:14 09:12:03"
    upright.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    [turned] = findings(starter.identify(Image.open(path)))
    assert [turned] == findings(starter.identify(path))
    assert (turned["width"], turned["taken_at"]) == (320, "2026-07-14T09:12:03")

    grey = np.asarray(upright.convert("L"))
    deep = Image.fromarray(grey.astype(np.uint16) * 257)
    assert findings(starter.identify(deep)) == findings(starter.identify(grey))


def test_a_bad_photo_raises_alone_and_is_a_failed_record_among_others(starter, tmp_path):
    cut_off = BEE.read_bytes()[:3000]
    assert [own.error for own in starter.identify([cut_off, BEE])] == ["the JPEG ends early", None]
    for photo, kind, words in [
        (cut_off, ValueError, "ends early"),
        (tmp_path / "none.jpg", FileNotFoundError, "none.jpg"),
        (np.zeros((9, 9, 3), np.float32), ValueError, "uint8"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "height, width"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "no pixels"),
        (7, TypeError, "not int"),
    ]:
        with pytest.raises(kind, match=words):
            starter.identify(photo)


def test_a_bad_model_or_option_raises_an_ordinary_exception(tmp_path):
    with pytest.raises(FileNotFoundError):
        instar.Model.load(tmp_path / "none")
    for options, words in [
        ({"file": BEE}, "not a model file"),
        ({"error_rate": 5}, "at most 100%"),
        ({"only": "unicorn"}, "unicorn"),
        ({"colour": "red"}, "colour"),
        ({"device": "cuda"}, "GPU"),
    ]:
        with pytest.raises(ValueError, match=words):
            instar.Model.load(**options)


def test_a_stream_draws_few_photos_ahead_and_copies_a_reused_frame(starter):
    frames = [
        np.asarray(Image.open(path).convert("RGB").resize((200, 150)))
        for path in (BEE, SAMPLES / "ladybird.jpg")
    ]
    drawn = itertools.count()

    def camera():
        buffer = np.empty_like(frames[0])
        while True:
            buffer[:] = frames[next(drawn) % 2]
            yield buffer

    first = list(itertools.islice(instar.Model.load(threads=2).stream(camera()), 4))
    assert first == starter.identify(frames * 2)
    assert next(drawn) < 16


def test_the_table_has_the_columns_of_the_csv_and_text_as_it_is(starter):
    table = starter.identify([SAMPLES, instar.Named("=1+1", b"")]).to_pandas()
    theirs = list(csv.DictReader(io.StringIO(command("identify", SAMPLES, "--format=csv"))))
    assert list(table.columns) == list(theirs[0]) == list(instar.Records().to_pandas().columns)
    assert list(table.score[:3]) == [float(row["score"]) for row in theirs]
    assert (table.file[3], table.status[3]) == ("=1+1", "failed")


def test_records_draw_themselves_as_the_command_does(starter, tmp_path):
    command("identify", BEE, "--draw", tmp_path / "drawn")
    records = starter.identify([BEE, instar.Named("<b>", b"")])
    assert records[0]._repr_jpeg_() == (tmp_path / "drawn/bee.jpg").read_bytes()
    page = records._repr_html_()
    assert page.count("<img") == 1 and "&lt;b&gt;" in page and "<b>" not in page
    again = pickle.loads(pickle.dumps(records[0]))
    assert again == records[0] and starter.draw(BEE, again) == records[0].draw()


def test_embeddings_put_two_views_of_one_insect_together(starter):
    mirrored = Image.open(BEE).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    features = starter.embed([mirrored, SAMPLES])
    assert features.shape == (4, 768) and features.dtype == np.float32
    assert (features[1:] @ features[0]).argmax() == 0


def test_other_threads_run_during_a_call(starter):
    photo = instar._photos.source(np.zeros((700, 900, 3), np.uint8))
    ticks, done, usual = [], threading.Event(), sys.getswitchinterval()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    # Python now never takes the GIL away; a thread has to give it up.
    sys.setswitchinterval(100)
    threading.Thread(target=tick).start()
    before = len(ticks)
    starter._loaded.identify(photo)
    during = len(ticks) - before
    done.set()
    sys.setswitchinterval(usual)
    assert during > 0


def test_ctrl_c_ends_an_endless_job():
    script = (
        "import instar, itertools, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "model = instar.Model.load()\n"
        "print(flush=True)\n"
        "try: model.identify(itertools.repeat(sys.argv[1]))\n"
        "except KeyboardInterrupt: sys.exit(7)"
    )
    with subprocess.Popen([sys.executable, "-c", script, BEE], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 7


@pytest.mark.parametrize("order", [1, -1])
def test_it_works_beside_torch_opencv_and_openvino_in_either_order(order, tmp_path):
    steps = [
        f"import instar; model = instar.Model.load(engine='openvino', cache={str(tmp_path)!r}, detector='none')",
        "import openvino, torch, cv2; core = openvino.Core()",
    ][::order]
    script = f"""{"; ".join(steps)}
given = openvino.opset13.parameter([1])
network = core.compile_model(openvino.Model([openvino.opset13.relu(given)], [given]), "CPU")
assert network(torch.ones(1).numpy())[0] == 1
print(model.identify(cv2.imread({str(BEE)!r})[..., ::-1])[0].insects[0].label)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "bee\n"
    assert not list(tmp_path.glob("openvino*")), "it took the OpenVINO of this Python"


def test_the_stubs_describe_the_native_module(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "instar._native"], check=True, cwd=tmp_path
    )
