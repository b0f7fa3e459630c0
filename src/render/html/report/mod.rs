//! The report of one run. Text and tables are HTML; each chart's data is JSON, which the page's script draws.

mod cluster;
mod details;
mod overview;
mod simulation;
mod sql;
mod stages;
mod streaming;
mod timeline;

use std::io;

use askama::Template;
use itertools::Itertools;

use super::Script;
use crate::analysis::Analysis;
use crate::render::cells::circumstances;
use crate::report::Report;
use crate::words::{number, shorten};

/// What mail and ticket systems take as an attachment.
const MAX_BYTES: usize = 5_000_000;
const MAX_HALVINGS: u32 = 6;

/// The page of a report from [`Report::for_page`].
pub fn report(analysis: &Analysis, report: &Report, script: Script) -> io::Result<String> {
    let mut detail = Detail { halvings: 0 };
    loop {
        let page = ReportPage::new(analysis, report, detail, script).render()?;
        if page.len() < MAX_BYTES || detail.halvings == MAX_HALVINGS {
            return Ok(page);
        }
        detail.halvings += 1;
    }
}

/// How much of each long list the page holds. All are halved until it is small enough.
#[derive(Clone, Copy)]
struct Detail {
    halvings: u32,
}

impl Detail {
    fn limit(self, usual: usize) -> usize {
        (usual >> self.halvings).max(1)
    }
}

/// Says that a list was cut, and where the rest is.
fn cut_note(shown: usize, all: usize, what: &str, rest: &str) -> Option<String> {
    (shown < all)
        .then(|| format!("Of {} in all, these are the {} {what}. {rest}", number(all as u64), number(shown as u64)))
}

/// All the ids that a run has, as in `0-7 9-9`. The page can then tell one that it left out from one that never was.
fn id_ranges(ids: impl Iterator<Item = u64>) -> String {
    let ranges =
        ids.sorted().map(|id| (id, id)).coalesce(|a, b| if b.0 - a.1 <= 1 { Ok((a.0, b.1)) } else { Err((a, b)) });
    ranges.map(|(first, last)| format!("{first}-{last}")).join(" ")
}

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    title: String,
    script: Script,
    subject: Vec<String>,
    overview: overview::View<'a>,
    simulation: simulation::View<'a>,
    timeline: timeline::View<'a>,
    stages: stages::View,
    cluster: cluster::View,
    sql: sql::View<'a>,
    streaming: streaming::View,
    details: details::View<'a>,
}

impl<'a> ReportPage<'a> {
    fn new(analysis: &'a Analysis, report: &'a Report, detail: Detail, script: Script) -> Self {
        let application = &report.application;
        let subject = circumstances(application, &report.cluster, report.time.wall_ms)
            .into_iter()
            .chain(application.start.map(|start| start.to_string()));
        let (timeline, cluster) =
            rayon::join(|| timeline::View::new(analysis, report, detail), || cluster::View::new(analysis, detail));
        Self {
            title: shorten(application.name.as_deref().unwrap_or("Unnamed application"), 120),
            script,
            subject: subject.collect(),
            overview: overview::View::new(report, detail),
            simulation: simulation::View::new(report),
            timeline,
            stages: stages::View::new(analysis, report, detail),
            cluster,
            sql: sql::View::new(report, detail),
            streaming: streaming::View::new(report, detail),
            details: details::View::new(analysis, report, detail),
        }
    }
}
