//! Cuts a result down to what fits an agent's context, and says how to get the rest.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::words::{list, shorten};

const MAX_BYTES: usize = 18_000;
/// The items of each list, tried in turn until the answer fits.
const LIST_LENGTHS: [usize; 10] = [200, 100, 60, 40, 25, 15, 10, 5, 3, 1];
const MAX_TEXT_CHARS: usize = 700;
const MIN_TEXT_CHARS: usize = 120;
/// More cut lists than this are not worth naming.
const MAX_CUTS_NAMED: usize = 12;

/// A result's top-level keys with their JSON.
pub(super) type Sections = Vec<(String, Box<RawValue>)>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Paging {
    /// Only this part of the result, as `more` in an earlier answer names it, such as `stages` or `errors/0/trace`.
    section: Option<String>,
    /// The items of that section to skip.
    offset: usize,
}

/// The `leading` sections in their order or, if there are none, all. The error says what is wrong with the paging.
pub(super) fn answer(sections: &Sections, leading: &[&str], paging: &Paging) -> Result<String, String> {
    let names = || sections.iter().map(|(name, _)| name.as_str());
    let parsed = |name: &str| {
        let (_, raw) = sections.iter().find(|(own, _)| own == name)?;
        let mut value = serde_json::from_str(raw.get()).ok()?;
        costliest_first(&mut value);
        Some(value)
    };
    let Some(path) = paging.section.as_deref().map(|path| path.trim_matches('/')) else {
        let shown = if leading.is_empty() { names().collect() } else { leading.to_vec() };
        let others = names().filter(|name| !shown.contains(name) && *name != "schema_version").collect_vec();
        let parts = shown.into_iter().filter_map(|name| Some((name, parsed(name)?))).collect_vec();
        return Ok(fitted(&parts, 0, &others));
    };
    let (name, within) = path.split_at(path.find('/').unwrap_or(path.len()));
    let part = parsed(name).and_then(|mut section: Value| section.pointer_mut(within).map(Value::take));
    let part = part.ok_or_else(|| format!("there is no such section; the result has {}", list(names(), usize::MAX)))?;
    Ok(fitted(&[(path, part)], paging.offset, &[]))
}

/// Stages and jobs are in order of time, where the first page would be the least telling.
fn costliest_first(value: &mut Value) {
    match value {
        Value::Array(items) => items.sort_by_key(|item| Reverse(item["core_ms"].as_u64())),
        Value::Object(fields) => fields.values_mut().for_each(costliest_first),
        _ => {}
    }
}

fn fitted(parts: &[(&str, Value)], offset: usize, others: &[&str]) -> String {
    let attempt = |items, chars| {
        let mut cutter = Cutter { items, chars, cuts: Vec::new() };
        let cut = parts.iter().filter_map(|(path, value)| Some((*path, cutter.cut(value, path, offset)?)));
        let mut answer: IndexMap<_, _> = cut.collect();
        if !cutter.cuts.is_empty() || !others.is_empty() {
            let how = "Call again with `section`, and `offset` for a list that was cut. Unknown and empty values are left out.";
            let cuts = cutter.cuts.iter().sorted_by_key(|(path, ..)| path.matches('/').count()).take(MAX_CUTS_NAMED);
            let cuts =
                cuts.map(|(path, next, all)| json!({"section": path, "offset": next, "items": all})).collect_vec();
            answer.insert("more", json!({"how": how, "cut": cuts, "other_sections": others}));
        }
        serde_json::to_string(&answer).unwrap_or_default()
    };
    let attempts = LIST_LENGTHS.map(|items| (items, MAX_TEXT_CHARS)).into_iter().chain([(1, MIN_TEXT_CHARS)]);
    attempts
        .map(|(items, chars)| attempt(items, chars))
        .find_or_last(|answer| answer.len() <= MAX_BYTES)
        .unwrap_or_default()
}

struct Cutter {
    items: usize,
    chars: usize,
    /// The path of each list that was cut, with the position of its next item and its length.
    cuts: Vec<(String, usize, usize)>,
}

impl Cutter {
    /// `None` for what says nothing. A top-level list stays even if it is empty.
    fn cut(&mut self, value: &Value, path: &str, offset: usize) -> Option<Value> {
        match value {
            Value::Null => None,
            Value::String(text) => Some(shorten(text, self.chars).into()),
            Value::Array(items) if items.is_empty() && path.contains('/') => None,
            Value::Array(items) => {
                let shown = self.page(items.iter().enumerate(), items.len(), self.items, path, offset);
                Some(
                    shown
                        .into_iter()
                        .map(|(at, item)| self.cut(item, &format!("{path}/{at}"), 0).unwrap_or_default())
                        .collect(),
                )
            }
            // Only a map of settings has more keys than a record.
            Value::Object(fields) => {
                let shown = self.page(fields.iter(), fields.len(), self.items.max(50), path, offset);
                let cut = shown.into_iter().filter_map(|(key, field)| {
                    Some((shorten(key, self.chars), self.cut(field, &format!("{path}/{key}"), 0)?))
                });
                Some(Value::Object(cut.collect()))
            }
            other => Some(other.clone()),
        }
    }

    fn page<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        all: usize,
        limit: usize,
        path: &str,
        offset: usize,
    ) -> Vec<T> {
        let next = offset.saturating_add(limit);
        if next < all {
            self.cuts.push((path.to_owned(), next, all));
        }
        items.skip(offset).take(limit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::json_sections;

    #[test]
    fn following_the_offsets_gives_every_item_once_and_the_costliest_first() {
        let stages = (0..500).map(|id| json!({"core_ms": id, "name": "x".repeat(5000)})).collect_vec();
        let (sections, mut seen) = (json_sections(&json!({"stages": stages})).unwrap(), Vec::new());
        let mut paging = Paging { section: Some("stages".to_owned()), offset: 0 };
        loop {
            let text = answer(&sections, &[], &paging).unwrap();
            assert!(text.len() <= MAX_BYTES);
            let page: Value = serde_json::from_str(&text).unwrap();
            seen.extend(page["stages"].as_array().unwrap().iter().map(|stage| stage["core_ms"].as_u64().unwrap()));
            let Some(next) = page["more"]["cut"][0]["offset"].as_u64() else { break };
            paging.offset = next as usize;
        }
        assert_eq!(seen, (0..500).rev().collect_vec());
    }
}
