"""Evidences and Bayes factors against closed forms."""

import json

import numpy as np
import pytest
from scipy import stats

import likespec
from likespec import InputError, counting


def factor(model, **options):
    return likespec.run("bayes-factor", model, seed=1, workers=1, **options)


def linear_model(shifts):
    """Measurements that are the signal plus some constrained shifts; all is Gaussian."""
    rng = np.random.default_rng(3)
    templates = rng.normal(size=(shifts + 1, 5))
    names = ["mu", *(f"shift{i}" for i in range(shifts))]
    samples = [
        {"name": name, "template": template.tolist(), "modifiers": [{"type": "scale", "by": name}]}
        for name, template in zip(names, templates, strict=True)
    ]
    parameters = {name: {"constraint": {"type": "normal", "observed": 0, "sigma": 0.5}} for name in names[1:]}
    parameters["mu"] = {"prior": {"type": "normal", "mean": 0, "sigma": 3}}
    observed = 2.5 * templates[0] + rng.normal(size=5)
    channel = {
        "name": "x",
        "type": "gaussian",
        "sigma": [1] * 5,
        "observed": observed.tolist(),
        "samples": samples,
    }
    background = np.eye(5) + 0.25 * templates[1:].T @ templates[1:]
    covariances = background + 9 * np.outer(templates[0], templates[0]), background
    true = [stats.multivariate_normal(cov=covariance).logpdf(observed) for covariance in covariances]
    return {"likespec": "1", "poi": "mu", "parameters": parameters, "channels": [channel]}, true


@pytest.mark.parametrize("shifts", [0, 1, 2, 12])
def test_the_evidences_of_a_gaussian_model(shifts):
    model, true = linear_model(shifts)
    result = factor(model)
    assert result.method == ("quadrature" if shifts < 3 else "sequential Monte Carlo")
    for found, error, right in zip(result.log_evidence, result.log_evidence_errors, true, strict=True):
        assert found == pytest.approx(right, abs=4 * error + 1e-9)
    assert result.error <= (1e-3 if shifts < 3 else 0.05)


def test_the_trigger_purity(shared, tmp_path):
    """Nothing seen where a rate of -ln p is expected has the probability p, like a trigger that fires."""
    row = json.loads((shared / "textbook.json").read_text())["trigger_purity"]

    def particle(name):
        sample = {"name": name, "template": [-np.log(row[f"p_trigger_{name}"])]}
        return {
            "likespec": "1",
            "name": name,
            "channels": [{"name": "veto", "observed": [0], "samples": [sample]}],
        }

    (pion := tmp_path / "pion.json").write_text(json.dumps(particle("pion")))
    result = factor(particle("muon"), against=pion, prior_odds=row["prior_muon"] / (1 - row["prior_muon"]))
    assert result.posterior_probability == pytest.approx(row["posterior_muon"], rel=1e-5)
    assert (result.bayes_factor, result.verdict) == (pytest.approx(19), "positive evidence for muon")
    assert "muon against pion" in str(result)


def test_an_improper_prior_of_one_hypothesis_is_refused():
    with pytest.raises(InputError, match=r"parameter mu: only one hypothesis.*--prior mu=uniform"):
        factor(counting(5, 3))


def test_a_shared_improper_prior_cancels():
    """On and off regions: with the background flat, each evidence is a sum of gamma integrals."""

    def region(name, observed, signal):
        samples = [
            {"name": "signal", "template": [signal], "modifiers": [{"type": "scale", "by": "mu"}]},
            {"name": "background", "template": [1], "modifiers": [{"type": "scale", "by": "b"}]},
        ]
        return {"name": name, "observed": [observed], "samples": samples}

    parameters = {"mu": {"bounds": [0, 20]}, "b": {"bounds": [0, None]}}
    model = {
        "likespec": "1",
        "poi": "mu",
        "parameters": parameters,
        "channels": [region("on", 9, 1), region("off", 2, 0)],
    }
    without = stats.nbinom.pmf(np.arange(10), 3, 0.5)
    with_signal = without @ stats.gamma.cdf(20, 10 - np.arange(10)) / 20
    assert factor(model).bayes_factor == pytest.approx(with_signal / without[-1], rel=1e-3)


def test_events_without_background_prove_the_signal():
    result = factor(counting(2, 0), range={"mu": (0, 10)})
    assert (result.bayes_factor, result.posterior_probability) == (None, 1)
    assert result.verdict == "very strong evidence for signal"


def test_a_model_of_other_data_is_refused(tmp_path):
    likespec.save(counting(4, 3), tmp_path / "other.json")
    with pytest.raises(InputError, match="other data in channel count"):
        factor(counting(5, 3), against=tmp_path / "other.json")


def test_different_improper_priors_do_not_cancel(tmp_path):
    likespec.save(counting(5, 3), tmp_path / "flat.json")
    jeffreys = json.loads((tmp_path / "flat.json").read_text())
    jeffreys["parameters"]["mu"]["prior"] = {"type": "jeffreys"}
    with pytest.raises(InputError, match="parameter mu: only one hypothesis"):
        factor(jeffreys, against=tmp_path / "flat.json")


@pytest.mark.parametrize("prior", ["uniform:low=0.5:high=1.5", "normal:mean=1:sigma=0.1"])
def test_a_diagonal_multivariate_constraint_equals_separate_ones(prior, tmp_path):
    likespec.save(counting(5, (1, 0.7), efficiency=(1, 0.1), uncertainty="normal"), tmp_path / "apart.json")
    joint, names = json.loads((tmp_path / "apart.json").read_text()), ["efficiency", "background"]
    for name in names:
        del joint["parameters"][name]["constraint"]
    covariance = [[0.01, 0], [0, 0.49]]
    joint["constraints"] = [
        {"type": "multivariate_normal", "parameters": names, "observed": [1, 1], "covariance": covariance}
    ]
    result = factor(
        joint, against=tmp_path / "apart.json", prior={"mu": "uniform:high=10", "background": prior}
    )
    assert result.log_bayes_factor == pytest.approx(0, abs=4 * result.error)
