"""The value at risk of a delta-hedged call and a bond, by Monte Carlo."""

import math

import numpy as np
from scipy.stats import norm

PATHS, STEPS = 40, 4
MATURITY, STRIKE, SPOT = 1.0, 102.0, 100.0
TENORS = [0.25, 1.0, 2.0, 5.0]
np.random.seed(7)
SHOCKS = np.random.randn(STEPS, PATHS // 2)
START = np.array([0.02, 0.025, 0.03, 0.034, 0.26, 0.2, 0.23])


def discount(t, zero_rates):
    return np.exp(-np.interp(t, TENORS, zero_rates) * t)


def black_scholes(S, tau, r, sigma):
    d1 = (np.log(S / STRIKE) + (r + 0.5 * sigma**2) * tau) / (sigma * math.sqrt(tau))
    d2 = d1 - sigma * math.sqrt(tau)
    return S * norm.cdf(d1) - STRIKE * np.exp(-r * tau) * norm.cdf(d2), norm.cdf(d1)


def simulate(r, smile):
    dt = MATURITY / STEPS
    Z = np.concatenate((SHOCKS, -SHOCKS), axis=1)
    S = np.zeros((STEPS + 1, PATHS))
    S[0] = SPOT
    for t in range(1, STEPS + 1):
        sigma = np.interp(S[t - 1], [80, 101, 125], smile)
        S[t] = S[t - 1] * np.exp((r - 0.5 * sigma**2) * dt + sigma * np.sqrt(dt) * Z[t - 1])
    return S


def loss(parameters):
    zero_rates, smile = parameters[:4], parameters[4:]
    r = -np.log(discount(MATURITY, zero_rates)) / MATURITY
    S = simulate(r, smile)
    times = np.linspace(0, MATURITY, STEPS + 1)
    premium, _ = black_scholes(SPOT, MATURITY, r, smile[1])
    deltas = np.array([black_scholes(S[t], MATURITY - times[t], r, smile[1])[1] for t in range(STEPS)])
    gains = np.cumsum(deltas * np.diff(S * np.exp(-r * times)[:, None], axis=0), axis=0)
    pnl = premium + gains[-1] - np.exp(-r * MATURITY) * np.maximum(S[-1] - STRIKE, 0)

    dates = np.arange(0.5, 3.01, 0.5)
    cashflows = np.full(dates.shape, 2.0)
    cashflows[-1] += 100
    bond = np.dot(cashflows, discount(dates, zero_rates))
    value_at_risk = -np.percentile(pnl, 5)
    shortfall = -np.sort(pnl)[: PATHS // 10].mean()
    return value_at_risk + 0.5 * shortfall + pnl.std(ddof=1) - 0.1 * bond
