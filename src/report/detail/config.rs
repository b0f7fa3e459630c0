//! Every Spark setting of a run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::overview::matters_for_tuning;
use crate::spark::settings::{ALL, named};
use crate::timeline::Run;
use crate::units::{QueryId, Text};

/// One Spark setting.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SettingDetail {
    /// Its name.
    pub key: Text,
    /// What the application started with. `null` if nobody set it.
    pub value: Option<Text>,
    /// The default of this version and platform. It is known for the settings that advice can name.
    pub default: Option<Text>,
    /// The value at the start is the known default, whether or not someone set it.
    pub is_default: bool,
    /// It is of a kind that bears on time or cost.
    pub for_tuning: bool,
    /// The other values that queries ran with, in order of their first use.
    pub by_query: Vec<QuerySetting>,
}

/// A value that the job's code set on the session.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuerySetting {
    /// The value.
    pub value: Text,
    /// The queries that ran with it.
    pub queries: Vec<QueryId>,
}

pub(crate) fn settings(run: &Run, only_for_tuning: bool) -> Vec<SettingDetail> {
    let conf = run.conf();
    let is_for_tuning = |key: &str| matters_for_tuning(key) || named(key).is_some();
    let mut all: BTreeMap<&str, SettingDetail> = BTreeMap::new();
    for (key, value) in &run.settings.0 {
        all.entry(key).or_default().value = Some(value.clone());
    }
    for definition in ALL.iter().filter(|definition| conf.can_set(definition)) {
        let Some(default) = definition.default_on(conf.version, conf.platform) else { continue };
        let setting = all.entry(definition.name).or_default();
        setting.default = Some(default.into());
        setting.is_default =
            setting.value.as_ref().is_none_or(|value| definition.parse(value.trim()) == definition.parse(default));
    }
    let mut positions = FxHashMap::default();
    for query in &run.queries {
        for (key, value) in query.settings.0.iter().filter(|&(key, value)| run.settings.0.get(key) != Some(value)) {
            let changes = &mut all.entry(key).or_default().by_query;
            let position = *positions.entry((key, value)).or_insert_with(|| {
                changes.push(QuerySetting { value: value.clone(), queries: Vec::new() });
                changes.len() - 1
            });
            changes[position].queries.push(query.id);
        }
    }
    let all = all.into_iter().map(|(key, setting)| SettingDetail {
        key: key.into(),
        for_tuning: is_for_tuning(key),
        ..setting
    });
    all.filter(|setting| setting.for_tuning || !only_for_tuning).collect()
}
