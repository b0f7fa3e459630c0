//! Holds a run against budgets and baselines.
