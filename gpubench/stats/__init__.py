"""From result rows to statistics: intervals, paired tests, shares of the variance, and the audit of labels.

A condition is one level of each factor but the model. An entry is one model in one condition: a row of the summary,
which rests on a cell for each split.
"""
