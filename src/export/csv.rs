//! Tables for notebooks and spreadsheets.
