//! The profile of a run that has its log.

use super::profile::{ClusterProfile, Profile, ReplayProfile};
use super::saved_report::SavedReport;
use crate::analysis::Analysis;
use crate::report::{Report, ReportOptions};
use crate::simulation::{Simulator, Size};
use crate::timeline::Run;

impl Profile {
    /// Analyzes a run, and replays it on the `others`.
    pub fn of_run(run: &Run, options: &ReportOptions, others: &[ClusterProfile]) -> Self {
        let analysis = Analysis::new(run);
        let simulator = Simulator::new(&analysis);
        let report = Report::from_analysis(&analysis, simulator.as_ref(), options);
        let is_reliable = report.scaling.reliable;
        let mut profile = SavedReport::from(report).into_profile();
        profile.unmasked_name = run.application.unmasked_name.clone();
        let is_new = |other: &&ClusterProfile| other.cores > 0 && !other.has_size_of(&profile.cluster);
        let others: Vec<_> = others.iter().filter(is_new).collect();
        if let Some(simulator) = simulator.filter(|_| is_reliable && !others.is_empty()) {
            let scenario = simulator.scenario(&Default::default());
            let replay = |&ClusterProfile { executors, cores_per_executor, .. }: &ClusterProfile| {
                let cores = Some(cores_per_executor).filter(|&cores| cores != profile.cluster.cores_per_executor);
                let size = Size { executors, cores };
                let (estimate, range) = (scenario.estimate(size), scenario.range(size));
                ReplayProfile {
                    executors,
                    cores_per_executor,
                    wall: estimate.wall,
                    range,
                    allocated: estimate.allocated,
                    used: estimate.used,
                }
            };
            profile.replays = others.into_iter().filter(|other| other.fits(run)).map(replay).collect();
        }
        profile
    }
}

impl ClusterProfile {
    /// Whether the simulator can put the run's tasks on it.
    fn fits(&self, run: &Run) -> bool {
        (1..=crate::simulation::MAX_EXECUTORS).contains(&self.executors)
            && (1..=u16::MAX.into()).contains(&self.cores_per_executor)
            && run.stages.iter().all(|stage| stage.task_cpus <= self.cores_per_executor)
    }
}
