//! What the fuzz targets share.

use std::io::sink;
use std::ops::ControlFlow;

use emberlens::internals::{self, Analysis, Builder, Event, Profile, Reader, Tally};
use emberlens::load::Run;
use emberlens::render;
use emberlens::report::Report;
use emberlens::units::Millis;

/// Reads a file that grows by so many bytes at a time. `None` if it is refused.
pub fn read(file: &[u8], step: usize, mut take: impl FnMut(Event) + Send) -> Option<Tally> {
    let mut sink = |event| {
        take(event);
        ControlFlow::Continue(())
    };
    let mut reader = Reader::default();
    file.chunks(step).try_for_each(|mut piece| reader.read(&mut piece, 1, &mut sink)).ok()?;
    Some(reader.finish(&mut sink))
}

pub fn run_of(log: &[u8]) -> Run {
    let mut builder = Builder::default();
    read(log, usize::MAX, |event| builder.push(event));
    builder.finish(&Default::default()).expect("the whole run is always in scope")
}

/// Whatever the log, its report is made and its accounts add up.
pub fn analyze(run: &Run) {
    let analysis = Analysis::new(run);
    let report = Report::of(&analysis, &Default::default());
    let (time, cores) = (report.time, report.core_time);
    assert_eq!(time.driver_ms + time.executor_ms, time.wall_ms);
    assert_eq!(cores.used_ms + cores.wasted(), cores.available_ms);
    assert_eq!(report.wall_split.parts().iter().map(|&(_, part)| part).sum::<Millis>(), time.wall_ms);
    assert!(report.simulation.iter().all(|row| row.low_ms <= row.wall_ms && row.wall_ms <= row.high_ms));
    render::report(&report, true).write_text(&mut sink(), Default::default()).unwrap();
    internals::export(&analysis, &report).unwrap();
}

pub fn compare(before: Profile, after: Profile) {
    let (comparison, _) = internals::compare_and_check(before, after);
    render::comparison(&comparison, true).write_markdown(&mut sink()).unwrap();
}
