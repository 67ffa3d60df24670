"""Simulated counts in designs that once hid their markers, which are the first five features."""

import numpy as np

N_MARKERS = 5


def counts(logs, rng, depth=10_000):
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return rng.poisson(shares * depth).astype(float)


def community(n_samples, rng, n_features=200, spread=1.0):
    return rng.normal(0, 1.5, n_features) + rng.normal(0, spread, (n_samples, n_features))


def pairs(rng, effect=0.7):
    """30 subjects, before and after."""
    subjects, after = np.repeat(np.arange(30), 2), np.tile([0, 1], 30)
    logs = community(30, rng, spread=1.2)[subjects] + rng.normal(0, 0.3, (60, 200))
    logs[:, :N_MARKERS] += effect * after[:, None]
    return {"X": counts(logs, rng, 30_000), "y": after, "groups": subjects, "time": after}


def uneven_visits(rng, effect=2.0, patients=20, controls=20, noise=0.5):
    """Patients with ten visits, and controls with one."""
    subjects = np.repeat(np.arange(patients + controls), [10] * patients + [1] * controls)
    logs = community(patients + controls, rng)[subjects]
    logs += rng.normal(0, noise, logs.shape)
    logs[:, :N_MARKERS] += effect * (subjects < patients)[:, None]
    return {"X": counts(logs, rng), "y": (subjects < patients).astype(int), "groups": subjects}


def first_visits(fit):
    first = np.unique(fit["groups"], return_index=True)[1]
    return {"X": fit["X"][first], "y": fit["y"][first]}


def small_class(rng, fold=8.0, n_classes=6):
    """Markers of 12 samples among 72, where the other 60 make up one class or several."""
    codes, logs = np.minimum(np.arange(72) % 6, n_classes - 1), community(72, rng, 80)
    logs[codes == 0, :N_MARKERS] += np.log(fold)
    return {"X": counts(logs, rng, 5000), "y": codes}


def unequal_spread(rng, visits=1, share=1.0):
    """No markers: in 10 subjects of 60, this share of the features varies twice as much."""
    subjects = np.repeat(np.arange(60), visits)
    logs = rng.normal(size=(60, 300))[subjects] + rng.normal(0, 0.5, (len(subjects), 300))
    logs[subjects < 10, : round(300 * share)] *= 2
    # Deep enough that the wider class loses no feature, which would be a real difference.
    fit = {"X": counts(logs + rng.normal(0, 0.5, 300), rng, 1e10), "y": (subjects < 10).astype(int)}
    return fit | {"groups": subjects} if visits > 1 else fit
