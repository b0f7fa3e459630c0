//! Which files make up one log, and in what order: single files, rolling directories and Databricks folders.

use std::collections::BTreeMap;

use super::File;
use crate::units::Timestamp;

/// The files of one application attempt.
#[derive(Clone, Default)]
pub struct Log {
    /// The file, or the folder of the parts.
    pub path: String,
    /// A path that stays the same while the log grows, rolls and is renamed.
    pub stable_path: String,
    pub parts: Vec<File>,
    /// By its name, Spark is still writing it or died while doing so.
    pub in_progress: bool,
    /// Numbered parts that are not there.
    pub missing_parts: u64,
    /// Parts that the History Server replaced with a summary of what was still live.
    pub compacted_parts: u64,
}

impl Log {
    /// Bytes as stored, if known.
    pub fn size(&self) -> Option<u64> {
        self.parts.iter().map(|part| part.size).sum()
    }

    /// When a part last changed.
    pub fn modified(&self) -> Option<Timestamp> {
        self.parts.iter().filter_map(|part| part.modified).max().map(Timestamp)
    }

    /// Databricks names its current part the same whether or not the cluster still runs.
    pub fn may_be_running(&self) -> bool {
        self.in_progress || self.parts.last().is_some_and(|part| part.name().eq_ignore_ascii_case("eventlog"))
    }

    /// Whether it is too short to show any codec, or is named as a cluster manager names what a process printed.
    pub fn is_surely_other(&self) -> bool {
        let is_output =
            |part: &File| ["stdout", "stderr", "syslog", "log4j"].iter().any(|name| part.name().starts_with(name));
        self.size().is_some_and(|size| size < 8) || self.parts.iter().all(is_output)
    }

    /// Whether Spark would have named it so. A file without events is then a lost log, and else just another file.
    pub fn has_log_name(&self) -> bool {
        const EXTENSIONS: [&str; 5] = ["zstd", "lz4", "lzf", "snappy", "inprogress"];
        const ID_PREFIXES: [&str; 5] = ["app-", "application_", "local-", "spark-", "driver-"];
        self.parts.iter().any(|part| {
            let name = part.name().to_lowercase();
            let stem = name.strip_suffix(".gz").unwrap_or(&name);
            let is_id = |prefix: &&str| stem.starts_with(prefix) && stem.contains(|c: char| c.is_ascii_digit());
            match stem.rsplit_once('.') {
                Some((_, extension)) => EXTENSIONS.contains(&extension),
                None => is_part(stem) || ID_PREFIXES.iter().any(is_id),
            }
        })
    }
}

/// Hidden files and what archivers add.
pub(super) fn is_junk(name: &str) -> bool {
    name.starts_with('.') && name != "." && name != ".." || name == "__MACOSX"
}

/// What a file's name says of its role.
#[derive(Debug, PartialEq, Eq)]
enum FileRole {
    Rolling {
        application: String,
        number: u64,
        compacted: bool,
    },
    Status {
        application: String,
    },
    /// Rolled parts sort by the time in their name, and the current one, which has none, comes last.
    Databricks {
        rolled_at: Option<String>,
    },
    Whole,
}

fn role(name: &str) -> FileRole {
    let name = name.to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    let is_archive = name.split('.').skip(1).any(|extension| ["zip", "tar", "tgz"].contains(&extension));
    let numbered = stem.strip_prefix("events_").and_then(|rest| rest.split_once('_'));
    if let Some((Ok(number), application)) = numbered.map(|(number, rest)| (number.parse::<u32>(), rest)) {
        FileRole::Rolling {
            application: application.to_owned(),
            number: number.into(),
            compacted: name.ends_with(".compact"),
        }
    } else if let Some(application) = stem.strip_prefix("appstatus_") {
        FileRole::Status { application: application.to_owned() }
    } else if is_archive {
        FileRole::Whole
    } else if stem == "eventlog" {
        FileRole::Databricks { rolled_at: None }
    } else if let Some(time) = stem.strip_prefix("eventlog-").filter(|time| time.contains("--")) {
        FileRole::Databricks { rolled_at: Some(time.to_owned()) }
    } else {
        FileRole::Whole
    }
}

/// Whether a file of this name is one part of a log.
pub fn is_part(name: &str) -> bool {
    role(name) != FileRole::Whole
}

/// A path as it will be once Spark has finished writing it.
pub fn final_name(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, suffix)| suffix.eq_ignore_ascii_case("inprogress")).map_or(path, |(rest, _)| rest)
}

pub(super) fn is_in_progress(path: &str) -> bool {
    final_name(path).len() < path.len()
}

/// Keyed by position, so a part that the user also unpacked beside itself counts once.
#[derive(Default)]
struct Rolling {
    parts: BTreeMap<(u64, bool), File>,
    in_progress: bool,
    status: Option<File>,
}

/// Groups a listing into logs, ordered by path. Whether a file really is a log shows only on reading it.
pub fn group(mut files: Vec<File>) -> Vec<Log> {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let mut logs = Vec::new();
    let mut rolling: BTreeMap<_, Rolling> = BTreeMap::new();
    let mut databricks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        let folder = file.folder().to_owned();
        match role(file.name()) {
            FileRole::Rolling { application, number, compacted } => {
                rolling.entry((folder, application)).or_default().parts.insert((number, compacted), file);
            }
            FileRole::Status { application } => {
                let log = rolling.entry((folder, application)).or_default();
                log.in_progress |= is_in_progress(&file.path);
                log.status = Some(file);
            }
            FileRole::Databricks { rolled_at } => {
                databricks.entry(folder).or_default().push((rolled_at, file));
            }
            FileRole::Whole => logs.push(whole_log(file)),
        }
    }
    logs.extend(rolling.into_iter().filter_map(|((folder, _), log)| rolling_log(folder, log)));
    logs.extend(databricks.into_iter().flat_map(|(folder, parts)| databricks_logs(folder, parts)));
    logs.sort_by(|a, b| a.path.cmp(&b.path));
    logs
}

fn whole_log(file: File) -> Log {
    let (path, stable_path) = (file.path.clone(), final_name(&file.path).to_owned());
    Log { in_progress: is_in_progress(&path), path, stable_path, parts: vec![file], ..Log::default() }
}

fn databricks_logs(folder: String, files: Vec<(Option<String>, File)>) -> Vec<Log> {
    // `eventlog.monday` and `eventlog.tuesday` are what somebody called two logs.
    if files.len() > 1 && files.iter().all(|(rolled_at, _)| rolled_at.is_none()) {
        return files.into_iter().map(|(_, file)| whole_log(file)).collect();
    }
    let parts = files.into_iter().map(|(rolled_at, file)| ((rolled_at.is_none(), rolled_at), file));
    let parts: Vec<_> = BTreeMap::from_iter(parts).into_values().collect();
    let stable_path = format!("{folder}/eventlog");
    let path = if let [only] = &parts[..] { only.path.clone() } else { folder };
    vec![Log { path, stable_path, parts, ..Log::default() }]
}

fn rolling_log(path: String, Rolling { mut parts, in_progress, status }: Rolling) -> Option<Log> {
    if parts.is_empty() {
        // Its parts are gone or yet to come. The empty status file stands for them, so that the log is not overlooked.
        return status.map(whole_log);
    }
    let last_compacted = parts.keys().rfind(|(_, compacted)| *compacted).copied();
    if let Some(start) = last_compacted {
        parts = parts.split_off(&start);
    }
    // Spark numbers parts from 1, EMR Serverless from 0.
    let lowest = parts.keys().next()?.0;
    let first = if last_compacted.is_some() { lowest } else { lowest.min(1) };
    let missing_parts = parts.keys().next_back()?.0 - first + 1 - parts.len() as u64;
    let compacted_parts = last_compacted.map_or(0, |(number, _)| number.max(1));
    // A folder can hold the `events_NUMBER_APPLICATION` parts of several applications.
    let stable_path = format!("{path}/{}", parts.values().next()?.name().splitn(3, '_').nth(2)?.split('.').next()?);
    Some(Log { path, stable_path, parts: parts.into_values().collect(), in_progress, missing_parts, compacted_parts })
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;
    use std::sync::Arc;

    use super::*;

    fn one_log(names: &[&str]) -> (Vec<String>, u64, u64) {
        let file = |name| File {
            path: format!("d/{name}"),
            size: Some(1),
            modified: None,
            version: None,
            content: Arc::new(PathBuf::new()),
        };
        let [log] = &group(names.iter().map(file).collect())[..] else { panic!("expected one log") };
        (log.parts.iter().map(|part| part.name().to_owned()).collect(), log.missing_parts, log.compacted_parts)
    }

    #[test]
    fn rolling_parts_sort_as_numbers_and_gaps_are_counted() {
        let (parts, missing, _) = one_log(&["events_10_a.zstd", "appstatus_a", "events_2_a.zstd", "EVENTS_9_A"]);
        assert_eq!(parts, ["events_2_a.zstd", "EVENTS_9_A", "events_10_a.zstd"]);
        assert_eq!(missing, 7);
    }

    #[test]
    fn a_compacted_part_replaces_those_up_to_it() {
        let found = one_log(&["events_2_a", "events_3_a", "events_3_a.compact", "events_4_a"]);
        assert_eq!(found, (vec!["events_3_a.compact".to_owned(), "events_4_a".to_owned()], 0, 3));
    }

    #[test]
    fn the_current_databricks_part_comes_last() {
        let (parts, ..) = one_log(&["eventlog", "eventlog-2024-01-02--10-00.gz", "eventlog-2024-01-02--09-00.gz"]);
        assert_eq!(parts, ["eventlog-2024-01-02--09-00.gz", "eventlog-2024-01-02--10-00.gz", "eventlog"]);
    }
}
