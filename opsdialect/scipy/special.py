"""`scipy.special`, with compiled forms of the names in `__all__`. All other names are SciPy's own."""

from opsdialect._functions import special as _compiled
from opsdialect._functions.special import SPECIAL_UFUNCS as _UFUNCS
from opsdialect._interop.mirroring import mirrored as _mirrored
from opsdialect._interop.mirroring import rest_of as _rest_of

__all__ = [
    "beta",
    "betainc",
    "betaln",
    "comb",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "expit",
    "factorial",
    "gamma",
    "gammainc",
    "gammaln",
    "hankel1",
    "hankel2",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "iv",
    "j0",
    "j1",
    "jv",
    "kv",
    "log_expit",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "rel_entr",
    "softmax",
    "wofz",
    "xlog1py",
    "xlogy",
    "yv",
]
__getattr__ = _rest_of("scipy.special")

logsumexp = _mirrored("scipy.special.logsumexp", _compiled.logsumexp)
softmax = _mirrored("scipy.special.softmax", _compiled.softmax)
log_softmax = _mirrored("scipy.special.log_softmax", _compiled.log_softmax)
expit = _mirrored("scipy.special.expit", _UFUNCS["expit"])
logit = _mirrored("scipy.special.logit", _UFUNCS["logit"])
log_expit = _mirrored("scipy.special.log_expit", _UFUNCS["log_expit"])
xlogy = _mirrored("scipy.special.xlogy", _UFUNCS["xlogy"])
xlog1py = _mirrored("scipy.special.xlog1py", _UFUNCS["xlog1py"])
entr = _mirrored("scipy.special.entr", _UFUNCS["entr"])
rel_entr = _mirrored("scipy.special.rel_entr", _UFUNCS["rel_entr"])

gamma = _mirrored("scipy.special.gamma", _UFUNCS["gamma"])
gammaln = _mirrored("scipy.special.gammaln", _UFUNCS["gammaln"])
digamma = _mirrored("scipy.special.digamma", _UFUNCS["digamma"])
psi = _mirrored("scipy.special.psi", _UFUNCS["psi"])
polygamma = _mirrored("scipy.special.polygamma", _compiled.polygamma)
beta = _mirrored("scipy.special.beta", _UFUNCS["beta"])
betaln = _mirrored("scipy.special.betaln", _UFUNCS["betaln"])
gammainc = _mirrored("scipy.special.gammainc", _UFUNCS["gammainc"])
betainc = _mirrored("scipy.special.betainc", _UFUNCS["betainc"])
comb = _mirrored("scipy.special.comb", _compiled.comb)
factorial = _mirrored("scipy.special.factorial", _compiled.factorial)

erf = _mirrored("scipy.special.erf", _UFUNCS["erf"])
erfc = _mirrored("scipy.special.erfc", _UFUNCS["erfc"])
erfcx = _mirrored("scipy.special.erfcx", _UFUNCS["erfcx"])
erfinv = _mirrored("scipy.special.erfinv", _UFUNCS["erfinv"])
wofz = _mirrored("scipy.special.wofz", _UFUNCS["wofz"])
ndtr = _mirrored("scipy.special.ndtr", _UFUNCS["ndtr"])
log_ndtr = _mirrored("scipy.special.log_ndtr", _UFUNCS["log_ndtr"])
ndtri = _mirrored("scipy.special.ndtri", _UFUNCS["ndtri"])

j0 = _mirrored("scipy.special.j0", _UFUNCS["j0"])
j1 = _mirrored("scipy.special.j1", _UFUNCS["j1"])
i0 = _mirrored("scipy.special.i0", _UFUNCS["i0"])
i1 = _mirrored("scipy.special.i1", _UFUNCS["i1"])
i0e = _mirrored("scipy.special.i0e", _UFUNCS["i0e"])
i1e = _mirrored("scipy.special.i1e", _UFUNCS["i1e"])
jv = _mirrored("scipy.special.jv", _UFUNCS["jv"])
yv = _mirrored("scipy.special.yv", _UFUNCS["yv"])
iv = _mirrored("scipy.special.iv", _UFUNCS["iv"])
kv = _mirrored("scipy.special.kv", _UFUNCS["kv"])
hankel1 = _mirrored("scipy.special.hankel1", _UFUNCS["hankel1"])
hankel2 = _mirrored("scipy.special.hankel2", _UFUNCS["hankel2"])
