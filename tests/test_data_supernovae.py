"""Compressed supernovae against the χ² of the full matrix, with independent distances."""

import numpy as np
import polars as pl
import pytest
from cobaya.likelihoods.base_classes import SN
from getdist import IniFile
from scipy.integrate import cumulative_simpson
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize, minimize_scalar

from wde_rs.data import load
from wde_rs.data.build import supernovae

BLOCKS = {
    "mag": (0, 0),
    "stretch": (1, 1),
    "colour": (2, 2),
    "mag_stretch": (0, 1),
    "mag_colour": (0, 2),
    "stretch_colour": (1, 2),
}


def distances(omegam=0.3, w=(-1,)):
    """D_M(z) in Mpc for flat space, with steps of w evenly spaced in a down to a = 0.3."""
    x = np.linspace(0, np.log(3.4), 20_001)
    steps = np.minimum((1 - np.exp(-x)) / 0.7 * len(w), len(w) - 1).astype(int)
    rho = np.exp(3 * cumulative_simpson(1 + np.array(w)[steps], x=x, initial=0))
    E = np.sqrt(omegam * np.exp(3 * x) + (1 - omegam) * rho)
    return CubicSpline(np.expm1(x), 4283 * cumulative_simpson(np.exp(x) / E, x=x, initial=0))


def modulus(D, z, z_hel):
    return 5 * np.log10((1 + z_hel) * D(z)) + 25


def compressed(entry, *histories):
    (term,) = load([entry])[0].terms
    z = np.array(term.z)
    residuals = [np.array(term.root) @ np.log(D(z) / z) - term.target for D in histories]
    return np.squeeze([r @ r + term.constant for r in residuals])


def full(residuals, covariance, *templates):
    """χ² with the offset and the `templates` fitted, for each column of `residuals`."""
    T = np.column_stack([np.ones(len(covariance)), *templates])
    factor = cho_factor(covariance)
    Wr = cho_solve(factor, residuals)
    fitted = np.linalg.solve(T.T @ cho_solve(factor, T), T.T @ Wr)
    return (residuals * Wr).sum(0) - (T.T @ Wr * fitted).sum(0)


def survey(count, seed=1):
    """Unsorted supernovae, some of one redshift, and a systematic covariance."""
    random = np.random.default_rng(seed)
    z = np.exp(random.uniform(np.log(0.01), np.log(2), count))
    z[-1] = z[0]
    z_hel, error = z + random.normal(0, 1e-3, count), random.uniform(0.1, 0.2, count)
    mu = modulus(distances(), z, z_hel) + random.normal(0, error) - 19
    modes = random.normal(0, 0.02, (count, 5))
    table = {"zHD": z, "zHEL": z_hel, "mu": mu, "mu_err": error}
    return table | {"host_mass": random.normal(10, 1, count)}, modes @ modes.T


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("count", [4, 50, 193, 194, 700])
def test_the_compression_gives_the_full_chi2(count, dense):
    table, systematics = survey(count, seed=count)
    entry = {"kind": "sn", "table": table}
    entry |= {"covariance": systematics, "add_errors": True} if dense else {}
    covariance = np.diag(table["mu_err"] ** 2) + dense * systematics
    D = distances(0.35, (-0.8, -1.3, -0.9))
    expected = full(table["mu"] - modulus(D, table["zHD"], table["zHEL"]), covariance)
    assert compressed(entry, D) == pytest.approx(expected, abs=1e-8 if count < 194 else 1e-3)

    (term,) = load([entry])[0].terms
    assert len(term.z) == min(count - 1, 192)
    assert not np.tril(term.root, -1).any()
    np.testing.assert_allclose(np.sum(term.root, axis=1), 0, atol=1e-9)


@pytest.mark.parametrize("form", ["diagonal", "covariance", "precision"])
def test_cuts_and_nuisance_terms_are_exact(form):
    table, systematics = survey(150)
    table["extra"] = np.sin(np.arange(150))
    covariance = np.diag(table["mu_err"] ** 2) + (form != "diagonal") * systematics
    entry = {"kind": "sn", "table": pl.DataFrame(table), "z_min": 0.02, "z_max": np.float64(1.5)}
    entry |= {"low_z_offset": 0.1, "host_step": 10, "nuisance": ["extra"], "add_errors": False}
    if form != "diagonal":
        entry[form] = covariance if form == "covariance" else np.linalg.inv(covariance)
    z, D = table["zHD"], distances(0.4)
    kept = (z >= 0.02) & (z <= 1.5)
    templates = [t[kept] for t in (z < 0.1, table["host_mass"] > 10, table["extra"])]
    residuals = (table["mu"] - modulus(D, z, table["zHEL"]))[kept]
    expected = full(residuals, covariance[np.ix_(kept, kept)], *templates)
    assert compressed(entry, D) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("split", [1e-3, 5])
def test_a_template_that_adds_nothing_changes_nothing(split):
    entry, D = {"kind": "sn", "table": survey(50)[0]}, distances()
    assert compressed(entry | {"low_z_offset": split}, D) == pytest.approx(compressed(entry, D))


@pytest.mark.parametrize("file", ["my.csv", "my.dataset"])
def test_nearby_supernovae_need_a_stated_cut(tmp_path, file):
    table = survey(20)[0]
    table["zHD"][3] = 0.004
    pl.DataFrame(table).write_csv(tmp_path / "my.csv")
    (tmp_path / "my.dataset").write_text("data_file = my.csv\nhas_mag_covmat = F")
    entry = {"kind": "sn", "table": tmp_path / file}
    for keys in ({}, {"z_max": 1}):
        with pytest.raises(ValueError, match=r"1 row.*below z = 0\.01.*z_min = 0 to keep"):
            load([entry | keys])
    assert [load([entry | {"z_min": z}])[0].points for z in (0, 0.01)] == [20, 19]


def test_corrected_magnitudes_do_not_hide_the_errors_of_mu():
    table, systematics = survey(20)
    entry = {"kind": "sn", "table": table, "covariance": systematics + 1e-4 * np.eye(20)}
    both, D = entry | {"table": table | {"mB_corr": table["mu"] - 19}}, distances()
    with pytest.raises(ValueError, match="add_errors"):
        load([both])
    added = {"add_errors": True}
    assert compressed(both | added, D) == pytest.approx(compressed(entry | added, D))


def published(folder, name):
    """z, z_hel, magnitudes and their covariance, read with NumPy."""
    if name == "pantheon-plus":
        columns = np.loadtxt(
            folder / "pantheon_plus/Pantheon+SH0ES.dat", skiprows=1, usecols=(2, 6, 8)
        )
        matrix = np.loadtxt(folder / "pantheon_plus/Pantheon+SH0ES_STAT+SYS.cov.gz", skiprows=1)
        return *columns.T, matrix.reshape(1701, 1701)
    if name == "pantheon":
        *columns, error = np.loadtxt(
            folder / "pantheon/lcparam_full_long_zhel.txt", usecols=(1, 2, 4, 5)
        ).T
        matrix = np.load(folder / "pantheon/sys_full_long_float32.npy").reshape(1048, 1048)
        return *columns, matrix + np.diag(error**2)
    path = folder / "des_dovekie/DES-Dovekie_HD_cobaya.csv"
    columns = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(2, 3, 4))
    upper = np.zeros((1820, 1820))
    upper[np.triu_indices(1820)] = np.load(folder / "des_dovekie/STAT+SYS.npz")["cov"]
    return *columns.T, np.linalg.inv(upper + np.triu(upper, 1).T)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "pantheon"},
        {"name": "pantheon-plus"},
        {"name": "des-dovekie"},
        {"name": "pantheon-plus", "z_min": 0.005, "z_max": 1},
        {"name": "des-dovekie", "z_min": 0.05, "low_z_offset": 0.1},
    ],
    ids=str,
)
def test_shipped_surveys_give_the_full_chi2(shared, entry):
    z, z_hel, mu, covariance = published(shared / "data/sn", entry["name"])
    kept = (z > max(0.01, entry.get("z_min", 0))) & (z < entry.get("z_max", 3))
    random = np.random.default_rng(2)
    histories = [
        distances(random.uniform(0.25, 0.4), random.normal(-1, 0.3, bins))
        for bins in (1, 3, 6, 6, 12, 29, 29, 100)
    ]
    residuals = np.transpose([mu - modulus(D, z, z_hel) for D in histories])[kept]
    templates = [z[kept] < 0.1] if "low_z_offset" in entry else []
    expected = full(residuals, covariance[np.ix_(kept, kept)], *templates)
    np.testing.assert_allclose(compressed(entry, *histories), expected, atol=0.02, rtol=0)


@pytest.fixture(scope="module")
def jla(tmp_path_factory):
    """A survey in JLA's files, and Cobaya's χ² of it without the determinant of the offsets."""
    folder, count = tmp_path_factory.mktemp("jla"), 180
    random = np.random.default_rng(3)
    table = survey(count)[0]
    z, z_hel = table["zHD"], table["zHEL"]
    x1, colour = random.normal(0, 1, count), random.normal(0, 0.08, count)
    mb = table["mu"] - 0.14 * x1 + 3.1 * colour
    dx1, dcolour = random.uniform(0.1, 0.5, count), random.uniform(0.02, 0.04, count)
    columns = {"name": np.arange(count), "zcmb": z, "zhel": z_hel, "dz": 0 * z}
    columns |= {"mb": mb, "dmb": table["mu_err"], "x1": random.normal(x1, dx1), "dx1": dx1}
    columns |= {"color": random.normal(colour, dcolour), "dcolor": dcolour}
    columns |= {"3rdvar": table["host_mass"], "cov_m_s": 0.01 * dx1, "cov_m_c": 0.005 * dcolour}
    columns |= {"cov_s_c": -0.1 * dx1 * dcolour}
    np.savetxt(folder / "lc.txt", np.transpose(list(columns.values())), header=" ".join(columns))

    lines = ["data_file = lc.txt", "pecz = 0.0005", "twoscriptmfit = T", "scriptmcut = 10.0"]
    modes = random.normal(size=(3, count, 4)) * np.reshape([0.02, 0.05, 0.005], (3, 1, 1))
    for name, (a, b) in BLOCKS.items():
        block = (modes[a] @ modes[b].T + modes[b] @ modes[a].T) / 2
        np.savetxt(folder / f"{name}.dat", np.append(count, block))
        lines += [f"has_{name}_covmat = T", f"{name}_covmat_file = {name}.dat"]
    (folder / "my.dataset").write_text("\n".join(lines))

    cobaya = SN.__new__(SN)
    cobaya.path = str(folder)
    cobaya.set_logger(name="jla")
    cobaya.init_params(IniFile(str(folder / "my.dataset")))

    def chi2(D, alpha, beta):
        cobaya._last_alpha = np.inf
        offsets = np.column_stack([cobaya.A1, cobaya.A2])
        value = -2 * cobaya.alpha_beta_logp(modulus(D, z, z_hel), alpha, beta)
        return value - np.linalg.slogdet(offsets.T @ cobaya.invcov @ offsets / (2 * np.pi))[1]

    return {"kind": "sn", "table": folder / "my.dataset"}, chi2


@pytest.mark.parametrize(("alpha", "beta"), [(0.141, 3.101), (0.1, 2.5)])
def test_jla_at_fixed_alpha_and_beta_agrees_with_cobaya(jla, alpha, beta):
    entry, cobaya = jla
    for D in (distances(0.3), distances(0.2, (-0.7, -1.2))):
        found = compressed(entry | {"alpha": alpha, "beta": beta}, D)
        assert found == pytest.approx(cobaya(D, alpha, beta), abs=1e-7)


def test_jla_with_free_alpha_and_beta_follows_cobayas_minimum_over_them(jla):
    entry, cobaya = jla
    best = minimize_scalar(lambda x: compressed(entry, distances(x)), bounds=(0.1, 0.6)).x
    for D in (distances(best + shift) for shift in (-0.05, 0, 0.05)):
        least = minimize(lambda p, D=D: cobaya(D, *p), [0.14, 3.1], method="Nelder-Mead").fun
        assert compressed(entry, D) == pytest.approx(least, abs=0.05)


def test_compressions_are_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("WDE_CACHE_DIR", str(tmp_path))
    calls, compress = [], supernovae.compress
    monkeypatch.setattr(supernovae, "compress", lambda *data: calls.append(1) or compress(*data))
    table, systematics = survey(20)
    entry = {"kind": "sn", "table": table, "covariance": tmp_path / "a.npy", "add_errors": True}
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, systematics)
    first = load([entry])
    assert load([entry | {"covariance": tmp_path / "b.npy"}]) == first
    assert len(calls) == 1

    assert load([entry | {"z_min": 0.1}]) != first
    assert load([entry | {"table": table | {"mu": table["mu"][::-1]}}]) != first
    np.save(tmp_path / "a.npy", 2 * systematics)
    second = load([entry])
    assert second != first
    for saved in (tmp_path / "compressions").iterdir():
        saved.write_text("{")
    assert load([entry]) == second


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"z_min": 3}, "fewer than two redshifts"),
        ({"table": {"z": [0.1, 0], "mu": [38, 30], "mu_err": [1, 1]}}, "row 2: need 0 < z"),
        ({"table": {"z": [0.1, 1], "mu": [38, 44], "dmb": [1, 1]}}, "no error column"),
        ({"nuisance": ["hostmas"]}, "did you mean 'host_mass'"),
        ({"columns": {"redshift": "zHD"}}, "unknown key of columns"),
        ({"alpha": 0.14}, "both alpha and beta"),
        ({"standardise": True}, "no stretch_error column"),
        ({"blocks": {"v0": "v0.dat"}}, "unknown key of blocks"),
        ({"covariance": np.eye(20), "precision": np.eye(20)}, "not both"),
    ],
)
def test_faulty_supernovae_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        load([{"kind": "sn", "table": survey(20)[0], **keys}])
