//! Brings what a report or baseline file holds up to date, as it is read.
//!
//! Release 0.1 stored only a label for each piece of work, and left the literals of SQL text in it. The wording here is
//! that release's, and must not follow later changes.

use super::profile::{Origin, Profile};
use crate::analysis::{Operation, OperationKind};
use crate::secrets::without_literals;

const OPERATIONS: [(&str, &str, OperationKind); 14] = [
    ("scan of cached data", "", OperationKind::CacheScan),
    ("scan", " of ", OperationKind::Scan),
    ("listing of files", "", OperationKind::Listing),
    ("join", " on ", OperationKind::Join),
    ("cross join", "", OperationKind::CrossJoin),
    ("nested-loop join", "", OperationKind::NestedLoopJoin),
    ("aggregation", " by ", OperationKind::Aggregation),
    ("Python UDF", " ", OperationKind::PythonUdf),
    ("write", " to ", OperationKind::Write),
    ("broadcast", "", OperationKind::Broadcast),
    ("shuffle", " by ", OperationKind::Shuffle),
    ("sort", " by ", OperationKind::Sort),
    ("window", "", OperationKind::Window),
    ("range", "", OperationKind::Range),
];

pub(super) fn upgrade(mut run: Profile) -> Profile {
    for work in &mut run.work {
        upgrade_label(&mut work.label, &mut work.origin, !work.operators.is_empty());
        for stage in &mut work.stages {
            upgrade_label(&mut stage.label, &mut stage.origin, !work.operators.is_empty());
            stage.origin.description = None;
        }
        for scan in &mut work.scans {
            scan.label = label_without_literals(&scan.label);
            scan.operation.get_or_insert_with(|| operation(&scan.label));
        }
        // A JDBC scan is named after its query.
        if work.operators.keys().any(|name| name.contains('(')) {
            for (name, count) in std::mem::take(&mut work.operators) {
                let total = work.operators.entry(without_literals(&name).into()).or_default();
                *total = total.saturating_add(count);
            }
        }
    }
    for finding in &mut run.findings {
        finding.title = label_without_literals(&finding.title);
    }
    run
}

fn upgrade_label(label: &mut String, origin: &mut Origin, is_query: bool) {
    *label = label_without_literals(label);
    if *origin == Origin::default() {
        *origin = parse_label(label, is_query);
    }
    origin.description = origin.description.as_deref().map(without_literals);
}

/// A label has its description in double quotes, which open no literal.
fn label_without_literals(label: &str) -> String {
    let own = |text: &str| {
        if text.contains('\'') { without_literals(&format!("({text}"))[1..].to_owned() } else { text.to_owned() }
    };
    match label.split_once('"').and_then(|(before, rest)| Some((before, rest.rsplit_once('"')?))) {
        Some((before, (description, after))) => format!("{}\"{}\"{after}", own(before), without_literals(description)),
        None => own(label),
    }
}

/// `OPERATION at FILE:LINE`, `OPERATION in "DESCRIPTION"`, or an operation, call site or description alone.
fn parse_label(label: &str, is_query: bool) -> Origin {
    if let Some((before, description)) = label.strip_suffix('"').and_then(|label| label.split_once('"')) {
        let operation = before.strip_suffix(" in ").map(operation);
        return Origin { operation, call_site: None, description: Some(description.to_owned()) };
    }
    let has_line = label.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    match label.rsplit_once(" at ") {
        _ if label == "unnamed work" => Origin::default(),
        Some((own, site)) if has_line && (is_query || own == "listing of files") => {
            Origin { operation: Some(operation(own)), call_site: Some(site.to_owned()), description: None }
        }
        _ if has_line => Origin { call_site: Some(label.to_owned()), ..Origin::default() },
        _ => Origin { operation: Some(operation(label)), ..Origin::default() },
    }
}

fn operation(text: &str) -> Operation {
    let known = OPERATIONS.into_iter().find_map(|(noun, link, kind)| match text.strip_prefix(noun)? {
        "" => Some(Operation::new(kind, None)),
        rest if !link.is_empty() => Some(Operation::new(kind, Some(rest.strip_prefix(link)?))),
        _ => None,
    });
    known.unwrap_or_else(|| Operation::new(OperationKind::Other, Some(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Parts = (Option<(OperationKind, Option<String>)>, Option<String>, Option<String>);

    fn parts(label: &str, is_query: bool) -> Parts {
        let Origin { operation, call_site, description } = parse_label(&label_without_literals(label), is_query);
        (operation.map(|operation| (operation.kind, operation.subject)), call_site, description)
    }

    #[test]
    fn each_form_of_label_gives_its_parts() {
        let text = |text: &str| Some(text.to_owned());
        assert_eq!(
            parts("join on id, day at etl.py:7", true),
            (Some((OperationKind::Join, text("id, day"))), text("etl.py:7"), None)
        );
        assert_eq!(parts("count at etl.py:7", false), (None, text("count at etl.py:7"), None));
        assert_eq!(
            parts("scan of users in \"select * from users where ssn = '078'\"", true),
            (Some((OperationKind::Scan, text("users"))), None, text("select * from users where ssn = ?"))
        );
        assert_eq!(parts("sortByKey", false).0, Some((OperationKind::Other, text("sortByKey"))));
    }
}
