import json
import os
import signal
import threading
from pathlib import Path

import instar
import numpy as np
import pytest
from sklearn.metrics import f1_score
from support import PATTERNS, command, labelled_set

QUICK = {"backbone": "resnet18", "detector": "none"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return labelled_set(tmp_path_factory.mktemp("set"))


@pytest.fixture(scope="module")
def taught(data, tmp_path_factory):
    return instar.teach(data, tmp_path_factory.mktemp("model") / "-taught", size=64, **QUICK)


def test_taught_trained_and_joined_models_score_as_the_command_scores_them(
    data, taught, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(Path(os.environ["INSTAR"]).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    settings = {"size": 64, "flip": False}
    trained = instar.train(data, tmp_path / "trained", epochs=1, settings=settings, **QUICK)
    both = instar.ensemble([taught, trained.file], [data], tmp_path / "both", fusion="soft")
    assert both.classes == list(PATTERNS)

    scores = instar.evaluate(data, both, skip_leaks=True)
    theirs = command("evaluate", data, "--model", both.file, "--skip-leaks", "--format=json")
    assert scores.scores == json.loads(theirs)
    assert (scores.split, scores.photos) == ("test", 9) and scores.accuracy > 0.8
    assert list(scores.to_pandas().label) == list(PATTERNS)
    assert (
        instar.evaluate(data, both.logits(data / "test")).scores["confusion"]
        == scores.scores["confusion"]
    )


def test_a_command_that_fails_raises_its_message(data, taught, tmp_path):
    with pytest.raises(instar.CommandError, match="already there"):
        instar.teach(data, taught.file)
    with pytest.raises(ValueError, match="nonesuch"):
        instar.teach(data, tmp_path / "model", backbone="nonesuch")
    with pytest.raises(FileNotFoundError):
        instar.evaluate(tmp_path / "none")


def test_ctrl_c_ends_teaching_and_leaves_no_model(data, tmp_path):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(
        0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with pytest.raises(KeyboardInterrupt):
        instar.teach(data, tmp_path / "model", engine="rten", backbone="dinov2-small", size=448)
    signal.signal(signal.SIGINT, usual)
    assert not (tmp_path / "model").exists()


def noisy(photos, seed, order=tuple(PATTERNS), strength=1.0):
    """Logits that are right more often than not."""
    chance = np.random.default_rng(seed)
    rows = {
        own.file: strength * np.equal(order, own.label) + chance.normal(size=3) for own in photos
    }
    return instar.Logits(order, rows)


def test_outside_logits_are_scored_as_scikit_learn_scores_them(data):
    photos = instar.examples(data)
    logits = noisy(photos, 0, order=tuple(reversed(PATTERNS)))
    given = [logits.classes[logits.rows[own.file].argmax()] for own in photos]
    theirs = f1_score([own.label for own in photos], given, average="macro")
    assert 0.3 < theirs < 1
    assert instar.evaluate(data, logits, split="all").macro_f1 == pytest.approx(theirs)


def test_outside_features_are_taught_on_and_fused_with_a_model(data, taught, monkeypatch):
    photos = instar.examples(data)
    monkeypatch.chdir(data)
    features = {own.file.relative_to(data): 5 * taught.embed(own.file) for own in photos}
    head = instar.teach_on(features, data)
    assert (
        instar.evaluate(data, head).accuracy
        == instar.evaluate(data, taught, skip_leaks=True).accuracy
    )

    guesses = noisy(photos, 1, strength=0)
    backwards = noisy(photos, 2, order=tuple(reversed(PATTERNS)), strength=9)
    assert instar.evaluate(data, guesses).accuracy < 0.7
    assert instar.evaluate(data, instar.fuse([guesses, backwards, taught], data)).accuracy == 1


def test_rows_that_do_not_fit_are_refused(data):
    photos = instar.examples(data)
    good, scored = noisy(photos, 0), next(own.file for own in photos if own.split == "test")
    for classes, rows, words in [
        (good.classes, {**good.rows, scored: [0, 1, np.nan]}, "NaN"),
        (good.classes, {**good.rows, str(scored): [0, 1, 2]}, "two rows"),
        (good.classes, {photos[0].file: [0, 1, 2]}, "no row for"),
        (["rings", "waves"], good.rows, "2 classes"),
    ]:
        with pytest.raises(ValueError, match=words):
            instar.evaluate(data, instar.Logits(classes, rows))
    with pytest.raises(FileNotFoundError, match="keyed by its photo's path"):
        instar.teach_on({"nowhere.png": [1, 2]}, data)
    with pytest.raises(ValueError, match="same classes"):
        instar.fuse([good, instar.Logits(["a", "b", "c"], good.rows)], data)
