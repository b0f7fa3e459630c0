//! Small statistics that several modules take.

use itertools::Itertools;

/// Of an even number of values, the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    Some(f64::midpoint(*sorted.get(sorted.len() / 2)?, sorted[(sorted.len() - 1) / 2]))
}

/// Of an even number of values, the lower of the middle two.
pub fn lower_median<T: Ord + Copy>(mut values: Vec<T>) -> Option<T> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// The running sum after each change, in order of time. At one time, what falls goes before what rises.
pub fn levels<Time: Ord>(changes: impl IntoIterator<Item = (Time, i64)>) -> impl Iterator<Item = (Time, i64)> {
    changes.into_iter().sorted_unstable().scan(0, |level, (time, change)| {
        *level += change;
        Some((time, *level))
    })
}
