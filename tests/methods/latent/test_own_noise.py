import numpy as np
from samples import close, holed
from sklearn.decomposition import FactorAnalysis

from lowdim import PPCA
from lowdim.methods.latent.base import em_start


def factors(n, d, rank, seed=0, spread=3.0):
    """Rows of a factor model in mixed units, whose noise deviations differ up to `spread`² times."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d))
    noise = 0.5 * spread ** rng.uniform(-1, 1, d) * rng.normal(size=(n, d))
    return (signal + noise) * 10 ** rng.uniform(-2, 2, d)


class Likeliest(PPCA):
    def _learn(self, rows, observed, blank):
        start = em_start(self._spectrum(rows, observed, blank, 2), blank, 2, 1.0)
        return self._em(rows, observed, start, relevance=False, own_noise=True)


def test_em_with_own_noise_reaches_the_maximum_likelihood_of_factor_analysis():
    X = factors(400, 9, 2, spread=1.5)
    X /= X.std(axis=0)
    want = FactorAnalysis(2, tol=1e-9, svd_method="lapack", max_iter=5000).fit(X)
    close(Likeliest(tol=1e-12).fit(X).get_covariance(), want.get_covariance(), 1e-4)


def test_the_likelihood_with_own_noise_never_falls():
    X = holed(factors(100, 8, 2), 0.3)
    model = Likeliest(scale=True, tol=1e-5).fit(X)
    assert (np.diff(model.history_) > -1e-9).all()
    close(model.history_[-1], model.score(X))
