"""The Lasso's three losses, weighted and summed over the rows: log-loss, multinomial log-loss, half squared error."""

import math

from numpy import float32

from gpubench.solvers.backends.team import Scalar, decay, direction, mine, mine_interleaved, total
from gpubench.solvers.lasso_fit import ONE, ZERO, Fit

LOGISTIC, MULTINOMIAL, SQUARED = range(3)
LEAST_WEIGHT = float32(1e-7)


def null_score(fit: Fit, k: Scalar) -> Scalar:
    """Output k's intercept in the model with no features. A standardised trait's is 0."""
    if fit.loss == SQUARED:
        return 0.0
    own: Scalar = 0.0
    others: Scalar = 0.0
    for row in mine(len(fit.sign)):
        is_own = fit.sign[row] > 0 if fit.loss == LOGISTIC else fit.target[row] == k
        own += abs(fit.sign[row]) if is_own else ZERO
        others += ZERO if is_own else abs(fit.sign[row])
    own, others = total(own), total(others)
    return math.log(own / others if fit.loss == LOGISTIC else own / (own + others))


def linearise(fit: Fit, step: Scalar, unit: Scalar) -> Scalar:
    """Set `residual` and `weight` at `eta + step x change`, and return the loss there. A weight of 1 counts `unit`."""
    if fit.loss == LOGISTIC:
        loss = linearise_logistic(fit, step, unit)
    elif fit.loss == MULTINOMIAL:
        loss = linearise_multinomial(fit, step, unit)
    else:
        loss = linearise_squared(fit, step, unit)
    return total(loss) * unit


def linearise_logistic(fit: Fit, step: Scalar, unit: Scalar) -> Scalar:
    eta, change, residual, weight, loss = fit.eta[0], fit.change[0], fit.residual[0], fit.weight[0], 0.0
    for row in mine(len(fit.sign)):
        sign = fit.sign[row]
        margin = direction(sign) * (eta[row] + step * change[row])
        odds = decay(abs(margin))
        likelier = ONE / (ONE + odds)
        residual[row] = unit * sign * (odds * likelier if margin > 0 else likelier)
        weight[row] = unit * abs(sign) * max(odds * likelier * likelier, LEAST_WEIGHT)
        loss += abs(sign) * (max(-margin, ZERO) + log_one_plus(odds))
    return loss


def log_one_plus(x: Scalar) -> Scalar:
    """For a float32 from 0 to 1, in arithmetic that vectorises: the series of 2 artanh(x / (2 + x))."""
    z = x / (float32(2) + x)
    s = z * z
    tail = float32(2 / 7) + s * (float32(2 / 9) + s * (float32(2 / 11) + s * float32(2 / 13)))
    return z * (float32(2) + s * (float32(2 / 3) + s * (float32(2 / 5) + s * tail)))


def linearise_multinomial(fit: Fit, step: Scalar, unit: Scalar) -> Scalar:
    highest, summed, loss = fit.mean_change, fit.spare, 0.0  # both are free between descents
    for row in mine(len(fit.sign)):
        highest[row], summed[row] = -math.inf, ZERO
    for k in range(len(fit.eta)):
        eta, change = fit.eta[k], fit.change[k]
        for row in mine(len(fit.sign)):
            highest[row] = max(highest[row], eta[row] + step * change[row])
    for k in range(len(fit.eta)):
        eta, change, share, label = fit.eta[k], fit.change[k], fit.share[k], float32(k)
        for row in mine(len(fit.sign)):
            gap = max(highest[row] - (eta[row] + step * change[row]), ZERO)
            share[row] = decay(gap)
            summed[row] += share[row]
            loss += fit.sign[row] * gap * float32(fit.target[row] == label)
    for row in mine(len(fit.sign)):
        loss += fit.sign[row] * math.log(summed[row])
    for k in range(len(fit.eta)):
        share, residual, weight, label = fit.share[k], fit.residual[k], fit.weight[k], float32(k)
        for row in mine(len(fit.sign)):
            own, counted = share[row] / summed[row], unit * fit.sign[row]
            share[row] = own
            residual[row] = counted * (float32(fit.target[row] == label) - own)
            weight[row] = counted * (own * (ONE - own) + LEAST_WEIGHT)
    return loss


def linearise_squared(fit: Fit, step: Scalar, unit: Scalar) -> Scalar:
    eta, change, residual, weight, loss = fit.eta[0], fit.change[0], fit.residual[0], fit.weight[0], 0.0
    for row in mine(len(fit.sign)):
        error, counted = fit.target[row] - (eta[row] + step * change[row]), fit.sign[row]
        residual[row], weight[row] = unit * counted * error, unit * counted
        loss += counted * error * error
    return loss / 2


def average_changes(fit: Fit) -> None:
    """Set `mean_change`. A class's share rises only as far as its own change exceeds that."""
    for row in mine(len(fit.sign)):
        fit.mean_change[row] = ZERO
    for k in range(len(fit.eta)):
        put_back(fit, k)


def leave_out(fit: Fit, k: Scalar, unit: Scalar) -> None:
    """Take class k out of `mean_change`, and set `spare` to its residual after the other classes' changes."""
    share, change, residual = fit.share[k], fit.change[k], fit.residual[k]
    for row in mine_interleaved(len(fit.sign)):
        others = fit.mean_change[row] - share[row] * change[row]
        fit.spare[row] = residual[row] + unit * fit.sign[row] * share[row] * others
        fit.mean_change[row] = others


def put_back(fit: Fit, k: Scalar) -> None:
    share, change = fit.share[k], fit.change[k]
    for row in mine_interleaved(len(fit.sign)):
        fit.mean_change[row] += share[row] * change[row]


def interaction(fit: Fit) -> Scalar:
    """This lane's part of the quadratic model's terms between different classes."""
    value: Scalar = 0.0
    for k in range(len(fit.eta)):
        share, change, summed = fit.share[k], fit.change[k], ZERO
        for row in mine_interleaved(len(fit.sign)):
            own = share[row] * change[row]
            summed += fit.sign[row] * own * (own - fit.mean_change[row])
        value += summed / 2
    return value
