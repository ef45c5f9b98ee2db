"""Scores by scikit-learn and SciPy."""

import numpy as np
from scipy.stats import binomtest
from serve import serve
from sklearn import metrics


def scores(truths: list[int], probabilities: list[list[float]]) -> dict[str, object]:
    truth, scored = np.array(truths), np.array(probabilities)
    answers = scored.argmax(axis=1)
    interval = binomtest(int((truth == answers).sum()), len(truth)).proportion_ci(method="wilson")
    by_class = metrics.precision_recall_fscore_support(truth, answers, zero_division=0)
    macro = metrics.precision_recall_fscore_support(
        truth, answers, zero_division=0, average="macro"
    )
    areas = [metrics.roc_auc_score(truth == label, scored[:, label]) for label in np.unique(truth)]
    return {
        "accuracy": metrics.accuracy_score(truth, answers),
        "accuracy_interval": [interval.low, interval.high],
        "top5": metrics.top_k_accuracy_score(truth, scored, k=5, labels=range(scored.shape[1])),
        "macro_precision": macro[0],
        "macro_recall": macro[1],
        "macro_f1": macro[2],
        "roc_auc": np.mean(areas),
        "confusion": metrics.confusion_matrix(truth, answers).tolist(),
        "by_class": np.stack(by_class, axis=1).tolist(),
    }


serve(scores)
