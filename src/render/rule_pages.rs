//! The rules' manual: `explain` and `docs/rules.md` come from the same text.

use itertools::Itertools;

use super::document::{Block, Document};
use crate::rules::{RULES, Rule};
use crate::spark::failures::{KNOWN_FAILURES, KnownFailure};

const UNTRIED: &str = "Its advice is untried.";

fn sorted_rules() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().copied().sorted_by_key(|rule| rule.id)
}

/// Every rule in a line.
pub fn rule_index() -> Document {
    let mut page = Document::default();
    page.push(Block::Facts(sorted_rules().map(|rule| (rule.id.to_owned(), rule.summary.to_owned())).collect()));
    page.paragraph("`emberlens explain RULE` prints a rule's page.");
    page
}

/// One rule's page, for the terminal.
pub fn rule_page(rule: &Rule) -> Document {
    let mut page = Document::default();
    page.push(Block::Lead { verdict: rule.id.to_owned(), subject: rule.summary.to_owned() });
    for (heading, text) in [
        ("What it means", rule.meaning),
        ("How to fix it", rule.fix),
        ("How the saving is priced", rule.pricing),
        ("On real Spark", rule.tried.unwrap_or(UNTRIED)),
    ] {
        page.push(Block::Heading(heading.to_owned()));
        page.paragraph(text.replace('`', ""));
    }
    page.push(Block::Heading(format!("In emberlens.toml, under [rules.{}]", rule.id)));
    let thresholds = rule
        .thresholds
        .iter()
        .map(|threshold| (format!("{} = {}", threshold.name, threshold.default), threshold.meaning.to_owned()));
    page.push(Block::Facts(
        [("enabled = true".to_owned(), "false switches the rule off.".to_owned())]
            .into_iter()
            .chain(thresholds)
            .collect(),
    ));
    page
}

/// Every rule's page, in Markdown.
pub fn rule_manual() -> String {
    let page = |Rule { id, summary, meaning, fix, pricing, tried, thresholds, .. }: &Rule| {
        let rows = thresholds
            .iter()
            .map(|threshold| format!("| `{}` | {} | {} |\n", threshold.name, threshold.default, threshold.meaning))
            .join("");
        let table =
            if rows.is_empty() { rows } else { format!("\n| Threshold | Default | Meaning |\n|---|---|---|\n{rows}") };
        format!(
            "### {id}\n\n{summary} {meaning}\n\n**Fix.** {fix}\n\n**Saving.** {pricing}\n\n**On real Spark.** {}\n{table}",
            tried.unwrap_or(UNTRIED)
        )
    };
    sorted_rules().map(page).join("\n")
}

/// The known failures, as a table in Markdown.
pub fn failure_manual() -> String {
    let row = |known: &KnownFailure| {
        let hints = known.hints.iter().map(|(hint, other)| format!("`{hint}` (or: {})", other.known().title));
        let signs = known.signs.iter().map(|sign| format!("`{sign}`")).chain(hints).join(", ");
        let platforms =
            known.platform_cures.iter().map(|(on, cure)| format!("<br>**{}:** {cure}", on.iter().join(", ")));
        format!("| {} | {signs} | {}{} |\n", known.title, known.cure, platforms.format(""))
    };
    format!(
        "| Cause | Signs in the message | Cure, besides any setting |\n|---|---|---|\n{}",
        KNOWN_FAILURES.iter().map(row).join("")
    )
}
