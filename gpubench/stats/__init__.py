"""From result rows to statistics: intervals, paired tests, shares of the variance, and the audit of labels."""
