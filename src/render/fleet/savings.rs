//! What the fleet's jobs could save, and what their failures cost.

use super::tables::{Tables, with_cut};
use crate::fleet::{FailedRuns, JobSaving, Savings};
use crate::render::Document;
use crate::render::cells::{self, optional};
use crate::render::document::{Block, Item, conf_lines};
use crate::render::table::Cell;
use crate::report::Cost;
use crate::words::{amount, count, list, percent, shorten};

const MAX_NAME_CHARS: usize = 60;
const MAX_MESSAGE_CHARS: usize = 140;

/// In money where there are prices, and else in cores or, for a smaller heap, in memory.
pub(super) fn worth(cost: Cost) -> String {
    cells::money(cost).unwrap_or_else(|| held(cost, "h"))
}

fn held(cost: Cost, hours: &str) -> String {
    if cost.core_hours == 0.0 && cost.gb_hours > 0.0 {
        format!("{} GB-{hours}", amount(cost.gb_hours))
    } else {
        format!("{} core-{hours}", amount(cost.core_hours))
    }
}

pub(super) fn period(savings: &Savings) -> &'static str {
    if savings.month { "a month" } else { "over these runs" }
}

/// `None` if no job has a saving.
pub(super) fn verdict(savings: &Savings) -> Option<String> {
    let in_words = |cost: Cost| cells::in_money(cost).unwrap_or_else(|| held(cost, "hours"));
    let (jobs, period) = (|savings: &[JobSaving]| count(savings.len() as u64, "job"), period(savings));
    let settings = (!savings.by_settings.is_empty()).then(|| {
        let share = optional(savings.settings_share.map(|share| format!(" ({} of the cost)", percent(share))));
        format!(
            "New settings for {} save about {} {period}{share}.",
            jobs(&savings.by_settings),
            in_words(savings.settings_total)
        )
    });
    let code = (!savings.by_code.is_empty()).then(|| {
        let amount = in_words(savings.code_total);
        let amount = if settings.is_some() { format!("{amount} more") } else { format!("about {amount} {period}") };
        format!("Changing the code of {} saves {amount}.", jobs(&savings.by_code))
    });
    settings.into_iter().chain(code).reduce(|a, b| format!("{a} {b}"))
}

impl Tables<'_> {
    /// The first so many savings from settings, and of those that need code.
    pub fn savings(&self, page: &mut Document, limits: [usize; 2]) {
        let savings = &self.report.savings;
        let lists = [("By settings", &savings.by_settings), ("By a change in code, on top of that", &savings.by_code)];
        for ((title, jobs), limit) in lists.into_iter().zip(limits) {
            let title = format!("{title}, {}", period(savings));
            ranking(page, ("Saves", &title), jobs, limit, |job| self.saving(job));
        }
    }

    fn saving(&self, saving: &JobSaving) -> Item {
        let owner = optional(saving.user.as_ref().map(|user| format!(" ({user})")));
        let runs =
            if saving.runs < 1.0 { "under one run".to_owned() } else { count(saving.runs.round() as u64, "run") };
        let basis = format!("{} of its {} in {runs}", percent(saving.share), worth(saving.cost));
        let workers = saving.workers.map(|workers| format!("Run it on {}.", count(workers.into(), "worker")));
        let finding = saving
            .finding
            .iter()
            .flat_map(|finding| [format!("{} [{}]", finding.title, finding.rule), format!("Try: {}", finding.advice)]);
        let runs = Cell::new("Its runs").leading_to(format_args!("runs/{}", saving.job_index));
        Item {
            figure: worth(saving.saves),
            title: format!("{}{owner}: {basis}", shorten(&saving.job, MAX_NAME_CHARS)),
            details: workers.into_iter().chain(finding).collect(),
            conf: conf_lines(&saving.conf),
            links: vec![runs, self.link("The run that shows it", &saving.report)],
            ..Item::default()
        }
    }

    pub fn failures(&self, page: &mut Document, limit: usize) {
        let item = |failed: &FailedRuns| {
            let jobs = list(failed.jobs.iter().map(|job| shorten(job, MAX_NAME_CHARS)), 3);
            let latest = failed.latest.iter().flat_map(|latest| {
                [format!("Latest: {}", shorten(&latest.message, MAX_MESSAGE_CHARS)), format!("Try: {}", latest.cure)]
            });
            Item {
                figure: worth(failed.cost),
                title: format!("{}: {} of {jobs}", failed.title, count(failed.runs, "run")),
                details: latest.collect(),
                links: vec![self.link("The latest run", &failed.report)],
                ..Item::default()
            }
        };
        ranking(page, ("Cost", "Failed runs in these logs, by cause"), &self.report.failures, limit, item);
    }
}

fn ranking<T>(page: &mut Document, (figure, title): (&str, &str), all: &[T], limit: usize, item: impl Fn(&T) -> Item) {
    if !all.is_empty() {
        let (title, items) = (with_cut(title, limit, all.len()), all.iter().take(limit).map(item).collect());
        page.push(Block::Ranking { figure: figure.to_owned(), title, items });
    }
}
