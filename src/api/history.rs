//! Reads other runs of a job, and keeps of each only what the simulator learns from.

use std::path::PathBuf;

use itertools::Itertools;

use super::{Error, ReadOptions};
use crate::analysis::Analysis;
use crate::load::{self, LoadError, Progress, ensure_running, schedule};
use crate::redact::Redactor;
use crate::report::{HistorySummary, LeftOutRun};
use crate::simulation::{LeftOut, PastRun, Simulator};
use crate::source::{self, Log};
use crate::timeline::Run;
use crate::units::{Span, Text};

type Opened = Result<(Identity, PastRun), LoadError>;

pub(super) struct HistoryReader<'a> {
    pub read: &'a ReadOptions,
    /// That of the run itself, so that equal names stay equal.
    pub redactor: Option<&'a Redactor>,
    pub progress: &'a dyn Progress,
}

impl HistoryReader<'_> {
    /// Has the simulator learn from the runs at these locations. Returns those that it used.
    pub fn teach(
        &self,
        simulator: &mut Simulator,
        locations: &[PathBuf],
    ) -> Result<(Vec<PastRun>, HistorySummary), Error> {
        let files: Vec<_> = locations.iter().map(|location| source::list(location)).flatten_ok().try_collect()?;
        let logs = source::group(files.into_iter().unique_by(|file| file.path.clone()).collect());
        self.progress.begin(logs.iter().map(Log::size).sum());
        let outcomes = schedule::each(&logs.iter().collect_vec(), |log, threads| self.open(log, threads));
        ensure_running(self.progress)?;
        let (mut seen, mut runs, mut summary) =
            (vec![identity(simulator.analysis.run)], Vec::new(), HistorySummary::default());
        let mut first_error = None;
        for (log, outcome) in outcomes.into_iter().flatten().sorted_by(|a, b| a.0.cmp(&b.0)) {
            match outcome {
                // A folder of runs holds this one too.
                Ok((identity, _)) if seen.contains(&identity) => {}
                Ok((identity, run)) => {
                    seen.push(identity);
                    runs.push(run);
                }
                Err(error) => {
                    summary
                        .left_out
                        .push(LeftOutRun { log, reason: "it could not be read as an event log".to_owned() });
                    first_error.get_or_insert(error);
                }
            }
        }
        if let Some(error) = first_error.filter(|_| logs.len() == 1 && runs.is_empty()) {
            return Err(error.into());
        }
        for (position, reason) in simulator.learn(&runs).into_iter().sorted_by_key(|&(position, _)| position).rev() {
            let reason = match reason {
                LeftOut::OtherCode => "it ran other code",
                LeftOut::NotWhole => "it failed, is unfinished or is damaged",
                LeftOut::TooMany => "enough runs of a nearer size were given",
            };
            summary.left_out.push(LeftOutRun { log: runs.remove(position).name, reason: reason.to_owned() });
        }
        summary.left_out.sort_by(|a, b| a.log.cmp(&b.log));
        summary.used = runs.iter().map(|run| run.name.clone()).collect();
        summary.run_to_run = simulator.past_runs().1;
        Ok((runs, summary))
    }

    /// One file, which may be an archive of several logs.
    fn open(&self, outer: &Log, threads: usize) -> Vec<(String, Opened)> {
        let name = |log: &Log| self.redactor.map_or_else(|| log.path.clone(), |redactor| redactor.source(&log.path));
        let read = |log: &Log| {
            let mut run =
                load::read(log, &load::Options { threads, attempt: None, ..self.read.loading(self.progress) })?;
            if let Some(redactor) = self.redactor {
                redactor.redact(&mut run);
            }
            Ok((identity(&run), PastRun::new(name(log), &Analysis::new(&run))))
        };
        match source::logs_inside(outer) {
            Ok(logs) => logs.iter().map(|log| (name(log), load::guarded(&log.path, || read(log)))).collect(),
            Err(error) => vec![(name(outer), Err(error.into()))],
        }
    }
}

type Identity = (Option<Text>, Option<Text>, Span);

fn identity(run: &Run) -> Identity {
    (run.application.id.clone(), run.application.attempt.clone(), run.application.span)
}
