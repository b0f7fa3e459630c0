//! Whatever is done to a real log, the report is made, and its accounts add up.

use std::sync::LazyLock;

use emberlens::render;
use emberlens::report::Report;
use emberlens::units::Millis;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use crate::common::{lines, testdata};
use crate::synthetic::run_of;

static LOGS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let names = [
        "jobs/demo.zstd",
        "jobs/executor-loss.zstd",
        "jobs/out-of-memory.zstd",
        "streaming.zstd",
        "truth/sql-pool-1/n4.zstd",
    ];
    names.map(lines).into()
});

fn holds_together(log: &[u8]) -> Report {
    let report = Report::new(&run_of(log), &Default::default());
    let (time, cores) = (report.time, report.core_time);
    assert_eq!(time.driver_ms + time.executor_ms, time.wall_ms);
    assert_eq!(cores.used_ms + cores.wasted(), cores.available_ms);
    assert_eq!(report.wall_split.parts().iter().map(|&(_, part)| part).sum::<Millis>(), time.wall_ms);
    assert!(
        report.simulation.iter().all(|row| (0.0..=1.0).contains(&row.utilization)
            && row.low_ms <= row.wall_ms
            && row.wall_ms <= row.high_ms)
    );
    let mut text = Vec::new();
    render::report(&report, true).write_text(&mut text, Default::default()).unwrap();
    assert!(!String::from_utf8(text).unwrap().contains("NaN"));
    report
}

#[derive(Clone, Debug)]
enum Harm {
    Delete,
    Repeat,
    MoveTo(Index),
    DropField(Index),
    SetNumber(Index, i64),
    /// Makes every stage of the event a parent of itself and of its neighbours.
    Cycle,
}

fn harm() -> impl Strategy<Value = Harm> {
    let numbers = prop::sample::select(vec![
        0,
        1,
        -1,
        i64::MIN,
        i64::MAX,
        u32::MAX.into(),
        65_535,
        1 << 42,
        1 << 52,
        1_500_000_000_000,
    ]);
    prop_oneof![
        1 => Just(Harm::Delete),
        1 => Just(Harm::Repeat),
        1 => any::<Index>().prop_map(Harm::MoveTo),
        2 => any::<Index>().prop_map(Harm::DropField),
        5 => (any::<Index>(), numbers).prop_map(|(field, number)| Harm::SetNumber(field, number)),
        1 => Just(Harm::Cycle),
    ]
}

/// Pointers to the fields of an event, without the bulk that no figure reads.
fn fields(value: &Value, at: &str, found: &mut Vec<String>) {
    let bulk = ["Accumulables", "Properties", "Task Executor Metrics", "Push Based Shuffle", "RDD Info"];
    for (key, inner) in
        value.as_object().into_iter().flatten().filter(|(key, _)| !bulk.contains(&key.as_str()) && !key.contains('/'))
    {
        found.push(format!("{at}/{key}"));
        fields(inner, &format!("{at}/{key}"), found);
    }
}

fn apply(log: &mut Vec<String>, line: usize, harm: &Harm) {
    let (mut event, mut pointers) = (serde_json::from_str::<Value>(&log[line]).unwrap(), Vec::new());
    fields(&event, "", &mut pointers);
    match harm {
        Harm::Delete => return drop(log.remove(line)),
        Harm::Repeat => return log.insert(line, log[line].clone()),
        Harm::MoveTo(other) => {
            let other = other.index(log.len());
            return log.swap(line, other);
        }
        Harm::DropField(field) if !pointers.is_empty() => {
            let (parent, key) = field.get(pointers.as_slice()).rsplit_once('/').unwrap();
            event.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key);
        }
        Harm::DropField(_) => {}
        Harm::SetNumber(field, number) => {
            pointers.retain(|pointer| event.pointer(pointer).is_some_and(Value::is_number));
            if !pointers.is_empty() {
                *event.pointer_mut(field.get(pointers.as_slice()).as_str()).unwrap() = (*number).into();
            }
        }
        Harm::Cycle => event["Stage Info"]["Parent IDs"] = (0..40).collect(),
    }
    log[line] = event.to_string();
}

proptest! {
    #![proptest_config(crate::seeded(std::env::var("HOSTILE_CASES").map_or(60, |cases| cases.parse().unwrap())))]

    #[test]
    fn changed_lines(which: Index, harms in prop::collection::vec((any::<Index>(), any::<bool>(), harm()), 1..12)) {
        let mut log = which.get(&LOGS).clone();
        for (line, spares_tasks, harm) in harms {
            let targets: Vec<_> = (0..log.len()).filter(|&line| !(spares_tasks && log[line].contains("SparkListenerTask"))).collect();
            apply(&mut log, *line.get(&targets), &harm);
        }
        holds_together(log.join("\n").as_bytes());
    }

    #[test]
    fn a_cut_at_any_byte_of_any_codec(codec in prop::sample::select(vec!["", ".lz4", ".lzf", ".snappy", ".zstd"]), cut: Index) {
        let log = std::fs::read(testdata(&format!("codecs/app{codec}"))).unwrap();
        // The last bytes are the codec's end mark, after the application's end.
        let report = holds_together(&log[..cut.index(log.len() - 200)]);
        prop_assert!(!report.application.complete && !report.warnings.is_empty());
        prop_assert_eq!(report.damage.unreadable_lines, 0);
    }
}
