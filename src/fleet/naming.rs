//! Which recurring job an application is a run of, and whose it is.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::patterns::constant;
use crate::redact::Redactor;
use crate::secrets::printable;
use crate::timeline::{DATABRICKS_TAGS, Platform, Run, Settings};

/// Settings in which a platform names the job: AWS Glue, and the schedules of the Kubernetes Spark operator.
const JOB_SETTINGS: [&str; 2] =
    ["spark.glue.JOB_NAME", "spark.kubernetes.driver.label.sparkoperator.k8s.io/scheduled-app-name"];

pub(super) struct Names {
    pub job: Option<String>,
    pub job_tag: Option<String>,
    pub user: Option<String>,
    pub queue: Option<String>,
}

impl Names {
    pub(super) fn new(Run { application, settings, .. }: &Run) -> Self {
        let tagged = JOB_SETTINGS.into_iter().find_map(|name| settings.get(name)).map(str::to_owned);
        let is_on_yarn = settings.get("spark.master").is_some_and(|master| master.starts_with("yarn"));
        let queue = settings.get("spark.yarn.queue").or(is_on_yarn.then_some("default"));
        let plain = Self {
            job: tagged.clone().or(application.name.as_deref().map(without_run_marks)),
            job_tag: tagged,
            user: application.user.as_deref().map(str::to_owned),
            queue: queue.or(settings.get("spark.kubernetes.namespace")).map(str::to_owned),
        };
        if application.platform == Platform::Databricks { plain.on_databricks(settings) } else { plain }
    }

    pub(super) fn redacted(self, redactor: &Redactor) -> Self {
        let hide = |kind, name: Option<String>| name.map(|name| redactor.name(kind, &name));
        let Self { job, job_tag, user, queue } = self;
        Self {
            job: hide("job", job),
            job_tag: hide("tag", job_tag),
            user: hide("user", user),
            queue: hide("queue", queue),
        }
    }

    /// There, every application is called "Databricks Shell" and runs as root.
    fn on_databricks(self, settings: &Settings) -> Self {
        #[derive(Deserialize)]
        struct Tag {
            key: String,
            value: String,
        }
        let setting = |name| settings.get(&format!("{DATABRICKS_TAGS}{name}"));
        let tags: Vec<Tag> =
            setting("clusterAllTags").and_then(|tags| serde_json::from_str(tags).ok()).unwrap_or_default();
        let tag = |key| tags.iter().find(|tag| tag.key == key).map(|tag| printable(&tag.value).into_owned());
        let cluster = setting("clusterName").map(str::to_owned).or_else(|| tag("ClusterName"));
        let job_cluster = cluster.as_deref().and_then(job_cluster);
        let user = tag("Creator").or(self.user);
        let Some(id) = tag("JobId").or(job_cluster.map(|(id, _)| id.to_owned())) else {
            return Self { job: cluster.as_deref().map(without_run_marks).or(self.job), user, ..self };
        };
        let name = tag("RunName").map_or_else(|| format!("job {id}"), |name| without_run_marks(&name));
        let key = job_cluster.and_then(|(_, key)| key).map(|key| format!("/{key}")).unwrap_or_default();
        let workspace = setting("clusterOwnerOrgId").unwrap_or("databricks");
        Self { job: Some(format!("{name}{key}")), job_tag: Some(format!("{workspace}/{id}{key}")), user, ..self }
    }
}

/// The job's id in `job-ID-run-RUN`, and what follows, which tells apart the clusters of one job.
fn job_cluster(name: &str) -> Option<(&str, Option<&str>)> {
    let (id, run) = name.strip_prefix("job-")?.split_once("-run-")?;
    Some((id, run.split_once('-').map(|(_, key)| key)))
}

/// A name without what changes from run to run. Short numbers stay: `q72` and `step-2` name jobs, not runs.
fn without_run_marks(name: &str) -> String {
    static STEPS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        let (uuid, date) = (
            "[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}",
            r"\d{4}[-_/.]\d\d?[-_/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{8,}",
        );
        let time = r"[T _:-]\d\d(?:[-:_.]?\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?";
        let steps = [
            (uuid.to_owned(), "*"),
            (r"(^|[^a-z0-9])(?:[a-f]+\d|\d+[a-f])[0-9a-f]{6,}($|[^a-z0-9])".to_owned(), "$1*$2"),
            (format!(r"(?:{date})(?:{time})?(?:\d*[0-9a-f]{{4,}})?|\d{{4}}-\d\d\b|\d{{5,}}"), "*"),
            (
                r"((?:run|session|attempt|try|batch|id)[-_ =:]?|#)\d+|(^|[^a-z0-9])\d{3,}($|[^a-z0-9])".to_owned(),
                "$1$2*$3",
            ),
            (r"[(\[]?\*(?:[-_ .:/+]*\*)*[)\]]?".to_owned(), "*"),
        ];
        steps.map(|(source, with)| (constant(&format!("(?i){source}")), with))
    });
    if !name.contains(|c: char| c.is_ascii_digit()) {
        return name.to_owned();
    }
    let masked = STEPS.iter().fold(name.to_owned(), |name, (mark, with)| mark.replace_all(&name, *with).into_owned());
    let trimmed = masked.trim_matches(|c| "*-_ .:/#=@".contains(c));
    (if trimmed.is_empty() { name } else { trimmed }).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ids_go_and_the_rest_of_a_name_stays() {
        for (name, job) in [
            ("orders-daily-2027-01-02", "orders-daily"),
            ("orders_20270102_eu", "orders_*_eu"),
            ("orders20270102T0300", "orders"),
            ("Load [2027-01-02T03:00:00+00:00]", "Load"),
            ("hourly-2016-10-05:21", "hourly"),
            ("billing 2027-01", "billing"),
            ("ingest-12345678-e89b-12d3-a456-426614174000", "ingest"),
            ("nativespark-sales-jr_0a1b2c3d4e5f60718293a4b5c6d7e8f9", "nativespark-sales-jr"),
            ("livy-session-7", "livy-session"),
            ("export run 42 (1798900320)", "export run"),
            ("tpcds-q72", "tpcds-q72"),
            ("step-2 of s3-copy", "step-2 of s3-copy"),
            ("20270102", "20270102"),
        ] {
            assert_eq!(without_run_marks(name), job);
        }
    }
}
