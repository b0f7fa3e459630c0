//! The executor lines in Sparklens' layout, for scripts that read them.

use std::io::{self, Write};

use crate::report::SimulationReport;
use crate::units::Millis;

/// Writes the simulated sizes in Sparklens' layout.
pub fn sparklens(report: &SimulationReport, out: &mut dyn Write) -> io::Result<()> {
    let time = |time: Millis| format!("{:02}m {:02}s", time.0 / 60_000, time.0 / 1000 % 60);
    for row in &report.simulation {
        let (executors, percent, time, utilization) =
            (row.executors, row.percent, time(row.wall_ms), row.utilization * 100.0);
        writeln!(
            out,
            " Executor count {executors:5}  ({percent:3}%) estimated time {time} and estimated cluster utilization {utilization:.2}%"
        )?;
    }
    Ok(())
}
