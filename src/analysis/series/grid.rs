//! Equal steps of time.

use std::ops::RangeInclusive;

use crate::units::{Millis, Span, Timestamp};

/// There is always a step, and the last may be shorter than the others.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    whole: Span,
    step: Millis,
}

impl Grid {
    /// At most `steps` steps.
    pub fn new(whole: Span, steps: usize) -> Self {
        Self::with_step(whole, Millis(whole.length().0.div_ceil(steps.max(1) as u64)))
    }

    pub fn with_step(whole: Span, step: Millis) -> Self {
        Self { whole, step: step.max(Millis(1)) }
    }

    pub fn step(self) -> Millis {
        self.step
    }

    pub fn steps(self) -> usize {
        self.whole.length().0.div_ceil(self.step.0).max(1) as usize
    }

    pub fn span(self, step: usize) -> Span {
        let start = self.whole.start + self.step * step as u64;
        Span::new(start, start + self.step).within(self.whole)
    }

    /// A time outside the grid belongs to the nearest step.
    pub(super) fn step_at(self, time: Timestamp) -> usize {
        ((time.min(self.last_instant()) - self.whole.start).0 / self.step.0) as usize
    }

    fn last_instant(self) -> Timestamp {
        Timestamp(self.whole.end.0.saturating_sub(1))
    }

    /// The steps that `span` touches.
    pub(super) fn steps_in(self, span: Span) -> RangeInclusive<usize> {
        self.step_at(span.start)..=self.step_at(span.start + (span.length() - Millis(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_step_ends_with_the_run() {
        let span = |start, end| Span::new(Timestamp(start), Timestamp(end));
        let grid = Grid::new(span(100, 110), 3);
        assert_eq!((grid.steps(), grid.span(2)), (3, span(108, 110)));
        assert_eq!(grid.steps_in(span(100, 104)), 0..=0);
        assert_eq!(grid.steps_in(span(103, 999)), 0..=2);
        assert_eq!(Grid::new(span(5, 5), 0).steps_in(span(5, 5)), 0..=0);
    }
}
