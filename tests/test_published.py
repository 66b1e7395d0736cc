"""Published likelihoods against their reference answers."""

import gzip
import json
from functools import cache

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from random_models import Pyhf
from small_models import ends_of, limits_of, run, values_of

import likespec

# Its reference stops at a minimum that is not the lowest.
STAU = "atlas_stau_combined"
MEASUREMENT = "atlas_ttbar_ljets_xsec"
SEARCHES = [
    "atlas_1Lbb",
    "atlas_1Lbb_simplified",
    "atlas_1Ljets_SYNTHSIG",
    "atlas_2L0J",
    "atlas_2L0J_simplified",
    "atlas_3L_RJ",
    "atlas_3Loffshell",
    "atlas_3Loffshell_simplified",
    "atlas_3Lresonance_SYNTHSIG",
    "atlas_4L_SYNTHSIG",
    "atlas_SS3L_Rpc2L0b_SYNTHSIG",
    "atlas_compressed_sleptons_SYNTHSIG",
    "atlas_sbottom_A",
    "atlas_sbottom_B",
    "atlas_sbottom_C",
    STAU,
    "atlas_stau_highMass",
    "atlas_stau_lowMass",
    "tutorial_2bin",
]


@pytest.fixture(scope="module")
def rows(shared):
    return json.loads((shared / "histfactory-expected.json").read_text())


@pytest.fixture(scope="module")
def models(shared):
    return cache(lambda name: likespec.compile(shared / "histfactory" / f"{name}.json"))


@pytest.fixture
def row(rows, name):
    return rows[name]


@pytest.fixture
def answer(models, name):
    return lambda recipe, **options: run(recipe, models(name), second_minima=name != STAU, **options)


def test_every_row_is_tested(rows):
    assert set(rows) == {*SEARCHES, MEASUREMENT}


@pytest.mark.parametrize("name", [*SEARCHES, MEASUREMENT])
def test_fit(models, name, row, answer):
    model, result = models(name), answer("fit")
    assert (result.poi, model.bins, len(result.parameters)) == (row["poi"], row["bins"], row["parameters"])
    assert model.twice_nll() == pytest.approx(row["twice_nll_at_init"], abs=row["nll_tolerance"])
    assert result.converged
    assert result.twice_nll == pytest.approx(row["twice_nll"], abs=row["nll_tolerance"])
    assert values_of(result)[row["poi"]] == pytest.approx(row["poi_hat"], rel=row["tolerance"], abs=1e-6)


@pytest.mark.parametrize("name", SEARCHES)
def test_cls(row, answer):
    result = answer("cls", at=1)
    assert_allclose([result.cls, *result.cls_expected], [row["cls"], *row["cls_expected"]], row["tolerance"])


@pytest.mark.parametrize("name", SEARCHES)
def test_limits(row, answer):
    assert_allclose(limits_of(answer("cls")), [row["limit"], *row["limit_expected"]], row["tolerance"])


@pytest.mark.parametrize("name", SEARCHES)
def test_significance(row, answer):
    assert answer("significance").z == pytest.approx(row["z0"], rel=row["tolerance"])


@pytest.mark.parametrize("name", [MEASUREMENT])
def test_interval(row, answer):
    assert_allclose(ends_of(answer("profile")), row["interval_1sigma"], row["tolerance"])


def test_a_published_patch(shared):
    grids = shared / "histfactory" / "grids"
    patch = grids / "atlas_sbottom_A_1400_950_60.patch.json"
    result = run("cls", grids / "atlas_sbottom_A.bkgonly.json", patch=patch, at=1)
    assert result.cls == pytest.approx(0.0213733, rel=2e-3)


@pytest.mark.parametrize(
    "file",
    [
        "atlas_1Lbb.bkgonly.json.gz",
        "atlas_3L_RJ.bkgonly.json.gz",
        "atlas_sbottom_A.bkgonly.json",
        f"{STAU}.bkgonly.json.gz",
    ],
)
def test_background_only_workspaces_fit(shared, file):
    path = shared / "histfactory" / "grids" / file
    model = likespec.compile(path)
    result = run("fit", model)
    assert (result.converged, result.poi) == (True, None)
    workspace = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    workspace["measurements"][0]["config"]["poi"] = ""
    peer = Pyhf(workspace)
    # pyhf's own rounding reaches 2e-3 on the huge Poisson constraint of 3L_RJ.
    assert result.twice_nll == pytest.approx(peer.twice_nll(peer.vector_of(result)), abs=5e-3)
    with pytest.raises(likespec.InputError, match="no parameter of interest"):
        run("cls", model)


class Valleys:
    """pyhf's fits to the stau workspace: the better of two, one started in each valley.

    likespec supplies only the starts, without which each of pyhf's fits would take many seconds.
    """

    PARAMETER, SIDES = "TopSystHardCodeSR1", ((-5, 0.5), (0.9, 5))

    def __init__(self, model, workspace):
        self.peer = Pyhf(workspace)
        self._observed = model, self.peer.data
        self._null, self.null_height = self._fit(*self._observed, 0.0)
        truth = dict(zip(self.peer.config.par_names, self._null, strict=True))
        self._asimov = model.with_data(model.asimov(truth)), self.peer.model.expected_data(self._null)

    def _fit(self, model, data, mu):
        fits = []
        for side in self.SIDES:
            start = run("fit", model, fix={"mu_SIG": mu}, range={self.PARAMETER: side}, second_minima=False)
            fits.append(self.peer.fit(self.peer.vector_of(start), data, mu))
        return min(fits, key=lambda fit: fit[1])

    def q_asimov(self, mu):
        return self._fit(*self._asimov, mu)[1] - self.peer.twice_nll(self._null, self._asimov[1])

    def statistics(self, mu):
        """The best fit has no signal."""
        return self._fit(*self._observed, mu)[1] - self.null_height, self.q_asimov(mu)


@pytest.fixture(scope="module")
def valleys(shared, models):
    return Valleys(models(STAU), json.loads((shared / "histfactory" / f"{STAU}.json").read_text()))


def test_pyhf_confirms_the_lower_stau_minimum(models, rows, valleys):
    result, peer = run("fit", models(STAU)), valleys.peer
    height = peer.twice_nll(peer.vector_of(result))
    assert height < rows[STAU]["twice_nll"] - 0.1
    free_height = peer.fit(peer.vector_of(result))[1]
    assert_allclose([result.twice_nll, free_height, valleys.null_height], height, rtol=0, atol=1e-5)


def test_pyhf_confirms_the_stau_cls(models, valleys):
    result, (q, q_asimov) = run("cls", models(STAU), at=1), valleys.statistics(1.0)
    assert result.cls == pytest.approx(reference.cls_value(q, q_asimov), rel=2e-4)
    assert_allclose(result.cls_expected, reference.expected_cls(q_asimov), rtol=2e-4)
    assert any("minimum" in warning for warning in result.warnings)


def test_pyhf_confirms_the_stau_limits(models, valleys):
    observed, *expected = limits_of(run("cls", models(STAU)))
    at_limits = np.diag([reference.expected_cls(valleys.q_asimov(limit)) for limit in expected])
    assert_allclose([reference.cls_value(*valleys.statistics(observed)), *at_limits], 0.05, rtol=5e-4)
