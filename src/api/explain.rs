//! The rules' manual.

use super::{Error, RequestError};
use crate::render::{Document, rule_pages};
use crate::rules;

/// What a rule's findings mean and how to fix them or, without a rule, a line for every rule.
pub fn explain(rule: Option<&str>) -> Result<Document, Error> {
    let Some(id) = rule else { return Ok(rule_pages::rule_index()) };
    let rule = rules::rule(id).map_err(|error| RequestError::Invalid(error.to_string()))?;
    Ok(rule_pages::rule_page(rule))
}
