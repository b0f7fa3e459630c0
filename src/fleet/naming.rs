//! Which recurring job an application is a run of, and whose it is.

use serde::Deserialize;

use crate::identity::job_name;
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
            job: tagged.clone().or(application.name.as_deref().map(job_name)),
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
            return Self { job: cluster.as_deref().map(job_name).or(self.job), user, ..self };
        };
        let name = tag("RunName").map_or_else(|| format!("job {id}"), |name| job_name(&name));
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
