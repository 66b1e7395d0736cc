"""The distribution of a test statistic, by formulas, by summing over outcomes or by toys."""
