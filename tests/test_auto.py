"""The default calculator, and the fits of toys on published likelihoods."""

import json

import pytest

import likespec

TOYS = {
    *("1Lbb", "1Lbb_simplified", "3Lresonance_SYNTHSIG", "SS3L_Rpc2L0b_SYNTHSIG"),
    *("sbottom_A", "sbottom_B", "sbottom_C", "stau_combined", "stau_highMass", "stau_lowMass"),
    *("1Ljets_SYNTHSIG", "2L0J", "3L_RJ", "4L_SYNTHSIG", "compressed_sleptons_SYNTHSIG"),
}


def test_what_it_picks_on_published_likelihoods(shared):
    names = json.loads((shared / "histfactory-expected.json").read_text())
    picked = {
        name: likespec.run("cls", shared / "histfactory" / f"{name}.json", at=1, toys=1, seed=1).calculator
        for name in names
    }
    assert picked == {name: "toys" if name.removeprefix("atlas_") in TOYS else "asymptotic" for name in names}


@pytest.mark.parametrize("kind", ["log_normal", "gamma"])
@pytest.mark.parametrize(
    ("observed", "background", "spread", "efficiency"),
    [
        (0, 0.3, 0.2, 0),
        (1, 3, 0.05, 0.1),
        (7, 20, 0.5, 0.3),
        (16, 20, 0.05, 0),
        (24, 20, 0.2, 0.1),
        (27, 40, 0.05, 0.1),
        (44, 100, 0.5, 0.3),
        (64, 100, 0.2, 0.1),
        (120, 100, 0.05, 0),
    ],
)
def test_the_default_limit_is_near_the_toy_limit(observed, background, spread, efficiency, kind):
    uncertain = (background, spread * background)
    model = likespec.counting(observed, uncertain, efficiency=(1, efficiency), uncertainty=kind)
    default = likespec.run("cls", model, seed=1, workers=1)
    toys = likespec.run("cls", model, calculator="toys", seed=2, workers=1)
    assert default.interval.upper == pytest.approx(toys.interval.upper, rel=0.1)


def two_bins(signal, background, errors):
    modifier = {"type": "statistics", "parameter": "stat", "errors": errors}
    samples = [
        {"name": "signal", "template": signal, "modifiers": [{"type": "scale", "by": "mu"}]},
        {"name": "background", "template": background, "modifiers": [modifier]},
    ]
    channel = {"name": "sr", "observed": [round(count) for count in background], "samples": samples}
    return {"likespec": "1", "poi": "mu", "parameters": {"mu": {"bounds": [0, None]}}, "channels": [channel]}


def same_way():
    model = two_bins([30, 10], [400, 300], [10, 10])
    model["parameters"]["jets"] = {"constraint": {"type": "normal"}}
    variation = {"type": "template", "parameter": "jets", "down": [420, 305], "up": [425, 305]}
    model["channels"][0]["samples"][1]["modifiers"].append(variation)
    return model


@pytest.mark.parametrize(
    ("model", "calculator"),
    [
        pytest.param(two_bins([30, 0], [400, 0.1], [10, 0.05]), "asymptotic", id="empty-bin-without-signal"),
        pytest.param(two_bins([30, 3], [4000, 1], [1000, 0.1]), "toys", id="full-bin-that-systematics-drown"),
        pytest.param(same_way(), "toys", id="lopsided-systematics"),
        pytest.param(likespec.counting(1000, (1000, 30), efficiency=(1, 0.4)), "toys", id="uncertain-signal"),
    ],
)
def test_it_judges_by_the_bins_that_carry_the_sensitivity(model, calculator):
    assert likespec.run("cls", model, at=1, toys=1, seed=1).calculator == calculator


@pytest.mark.parametrize("name", ["compressed_sleptons_SYNTHSIG", "1Lbb", "3L_RJ", "stau_combined"])
def test_toys_of_the_hardest_likelihoods_converge(shared, name):
    path = shared / "histfactory" / f"atlas_{name}.json"
    result = likespec.run("cls", path, at=1, calculator="toys", toys=512, seed=1, workers=1)
    assert result.failed_toys < 0.001 * result.toys
