//! What the stack trace of a job or query says about the driver code that started it.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::units::Text;

/// Frames of Spark, the JVM, the Python gateway and the platforms: they say nothing about the user's code.
pub(super) const FOREIGN_PACKAGES: [&str; 11] = [
    "org.apache.spark.",
    "java.",
    "jdk.",
    "sun.",
    "scala.",
    "py4j.",
    "com.databricks.",
    "io.delta.",
    "org.apache.iceberg.",
    "org.apache.hudi.",
    "org.sparkproject.",
];

#[derive(Clone, Debug, Default)]
pub struct CallSite {
    /// The innermost frame of the user's own code, as `File.scala:12`. Python and SQL have none.
    pub frame: Option<Text>,
    /// The call was to `spark.read`, so its jobs look at the data before any query runs.
    pub is_reader: bool,
    /// The call came through Python's gateway.
    pub is_python: bool,
    /// Equal for equal stack traces.
    pub stack: u64,
    pub thread: Thread,
    /// The thread may belong to a pool, and so may run the same code again for another item.
    pub in_pool: bool,
    /// The user's code made the call from inside a loop over a collection.
    pub in_loop: bool,
}

/// The kind of driver thread, by the bottom of its stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Thread {
    Main,
    /// A thread that the user's code started, or one of a pool.
    Spawned,
    /// The trace is cut short, or the call came from Python.
    #[default]
    Unknown,
}

impl CallSite {
    pub(super) fn parse(trace: &str, keep: impl FnOnce(&str) -> Text) -> Self {
        let is_users = |frame: &&str| {
            let class = frame.rsplit_once('/').map_or(*frame, |(_module, class)| class);
            !FOREIGN_PACKAGES.iter().any(|package| class.starts_with(package))
        };
        let place = trace.lines().filter(is_users).find_map(|frame| frame.rsplit_once('(')?.1.strip_suffix(')'));
        let thread = match place {
            None => Thread::Unknown,
            Some(_) if trace.contains(".main(") => Thread::Main,
            Some(_) if ["Thread.run(", "concurrent.", "Thread.mainLoop("].iter().any(|mark| trace.contains(mark)) => {
                Thread::Spawned
            }
            Some(_) => Thread::Unknown,
        };
        let mut inner_frames = trace.lines().rev().skip_while(|frame| !is_users(frame));
        let in_loop = inner_frames.any(|frame| frame.starts_with("scala.collection.") && !frame.contains(".parallel."));
        let in_pool =
            !trace.contains("Thread.run(") || trace.contains("ThreadPoolExecutor") || trace.contains("ForkJoin");
        let frame = place.filter(|place| place.contains(':')).map(keep);
        let is_reader = trace.lines().next().is_some_and(|frame| frame.contains(".DataFrameReader."));
        Self {
            frame,
            is_reader,
            is_python: trace.contains("py4j."),
            stack: FxBuildHasher.hash_one(trace),
            thread,
            in_pool,
            in_loop,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_frame_is_found_and_pythons_gateway_is_not() {
        let scala = "org.apache.spark.rdd.RDD.count(RDD.scala:1296)\netl.Job$.main(Job.scala:12)";
        let site = CallSite::parse(scala, |text| text.into());
        assert_eq!((site.frame.as_deref(), site.thread), (Some("Job.scala:12"), Thread::Main));

        let python = "py4j.Gateway.invoke(Gateway.java:282)\njava.base/java.lang.Thread.run(Thread.java:840)";
        let site = CallSite::parse(python, |text| text.into());
        assert_eq!((site.frame, site.thread), (None, Thread::Unknown));
    }
}
