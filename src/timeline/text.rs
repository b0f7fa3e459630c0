//! Reaches every piece of a log's text that a run holds.

use std::sync::Arc;

use super::{Run, Settings, Trace};
use crate::units::Text;

/// What a piece of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind<'a> {
    ApplicationName,
    /// An id that Spark or the cluster manager made, a version, or the name of an operation or metric.
    Label,
    User,
    Host,
    /// `count at Etl.scala:12`, or `Etl.scala:12` alone.
    CallSite,
    /// What the user wrote about a job or query, often SQL text.
    Description,
    /// The name of a job group, pool or streaming query.
    Name,
    Path,
    /// The name of an RDD, operation or operator, which may hold a table or path.
    Operator,
    /// An operator's description: columns, tables, paths and literals.
    Plan,
    Error,
    /// A line of a stack trace, or the source under it.
    Frame,
    /// The value of the setting of this name.
    Setting(&'a str),
}

impl Run {
    /// Lets `visit` change each piece of text.
    pub fn rewrite_text(&mut self, visit: &mut dyn FnMut(TextKind, &mut Text)) {
        use TextKind::*;
        macro_rules! each {
            ($($kind:expr => $($texts:expr),+;)*) => {
                $($(for text in $texts { visit($kind, text); })+)*
            };
        }
        let app = &mut self.application;
        each! {
            Label => app.id.as_mut_slice(), app.attempt.as_mut_slice(), app.spark_version.as_mut_slice();
            ApplicationName => app.name.as_mut_slice();
            Error => app.earlier_attempts.iter_mut().flat_map(|attempt| &mut attempt.error);
            User => app.user.as_mut_slice();
            Name => app.narrowed_to.as_mut_slice(), self.cached.iter_mut().map(|rdd| &mut rdd.name);
        }
        for executor in &mut self.executors {
            each! {
                Label => [&mut executor.id];
                Host => [&mut executor.host];
                Error => executor.removal.iter_mut().map(|removal| &mut removal.reason);
            }
        }
        for job in &mut self.jobs {
            each! {
                CallSite => [&mut job.name];
                Description => job.description.as_mut_slice();
                Name => job.group.as_mut_slice(), job.pool.as_mut_slice();
                Label => job.batch.iter_mut().map(|(stream, _)| stream);
                Path => job.notebook.as_mut_slice();
                Error => job.error.as_mut_slice();
            }
            rewrite_trace(&mut job.trace, visit);
        }
        for stage in &mut self.stages {
            each! {
                CallSite => [&mut stage.name], stage.site.frame.as_mut_slice();
                Operator => &mut stage.rdd_names, &mut stage.operations;
                Label => stage.errors.iter_mut().flat_map(|error| &mut error.class);
                Error => stage.error.as_mut_slice(), stage.errors.iter_mut().map(|error| &mut error.message);
            }
            for error in &mut stage.errors {
                rewrite_trace(&mut error.trace, visit);
            }
        }
        for query in &mut self.queries {
            each! {
                Description => [&mut query.description];
                CallSite => query.site.frame.as_mut_slice();
                Error => query.error.as_mut_slice();
                Operator => query.plan.iter_mut().map(|operator| &mut operator.name);
                Plan => query.plan.iter_mut().map(|operator| &mut operator.description);
                Path => query.plan.iter_mut().flat_map(|operator| &mut operator.location);
            }
            rewrite_trace(&mut query.trace, visit);
            rewrite_settings(Arc::make_mut(&mut query.settings), visit);
        }
        for stream in &mut self.streams {
            each! {
                Label => [&mut stream.id];
                Name => stream.name.as_mut_slice();
                Error => stream.error.as_mut_slice();
            }
            rewrite_trace(&mut stream.trace, visit);
        }
        rewrite_settings(&mut self.settings, visit);
    }
}

fn rewrite_settings(settings: &mut Settings, visit: &mut dyn FnMut(TextKind, &mut Text)) {
    for (name, value) in &mut settings.0 {
        visit(TextKind::Setting(name), value);
    }
}

fn rewrite_trace(trace: &mut Option<Arc<Trace>>, visit: &mut dyn FnMut(TextKind, &mut Text)) {
    let Some(Trace { lines, code }) = trace.as_mut().map(Arc::make_mut) else { return };
    for line in lines {
        visit(if line.is_frame { TextKind::Frame } else { TextKind::Error }, &mut line.text);
    }
    if let Some(code) = code {
        visit(TextKind::CallSite, &mut code.place);
        if let Some(source) = &mut code.source {
            visit(TextKind::Frame, source);
        }
    }
}
