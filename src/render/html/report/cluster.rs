//! The graphs that a cluster monitor would have shown.

use askama::Template;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Detail, cut_note};
use crate::analysis::Analysis;
use crate::analysis::series::{Point, Series, Track, by_number};

const STEPS: usize = 400;
/// Hosts and executors share this many points, so a large cluster shows each of them more coarsely.
const TRACK_POINTS: usize = 10_000;
const MIN_TRACK_STEPS: usize = 30;
/// Of hosts, and of executors.
const TRACKS: usize = 200;

#[derive(Template)]
#[template(path = "cluster.html")]
pub(super) struct View {
    has_workers: bool,
    has_heap: bool,
    has_cpu: bool,
    cut: Option<String>,
    data: Value,
}

impl View {
    pub(super) fn new(analysis: &Analysis, detail: Detail) -> Self {
        let (limit, workers) = (detail.limit(TRACKS), analysis.run.workers());
        let hosts = workers.clone().unique_by(|(_, executor)| &executor.host).count();
        let tracks = workers.count().min(limit) + hosts.min(limit);
        let steps = (detail.limit(TRACK_POINTS) / tracks.max(1)).clamp(MIN_TRACK_STEPS, STEPS);
        let (whole, parts) = (Series::new(analysis, STEPS), Series::new(analysis, steps));
        let longest_lived = |tracks: &mut dyn Iterator<Item = Track>| {
            let kept = tracks.k_largest_by_key(limit, |track| track.points.len());
            let track = |track: Track| {
                let (step, values) = (parts.grid.step(), columns(&track.points));
                json!({ "name": track.name, "host": track.host, "step": step, "first": track.first_step, "values": values })
            };
            kept.sorted_by(|a, b| by_number(&a.name).cmp(&by_number(&b.name))).map(track).collect_vec()
        };
        let (cluster, executors) = (whole.cluster(), analysis.run.workers().count());
        Self {
            has_workers: executors > 0,
            has_heap: cluster.iter().any(|point| point.heap.is_some()),
            has_cpu: analysis.measured().cpu,
            cut: cut_note(
                executors.min(limit),
                executors,
                "executors that lived longest",
                "The whole cluster counts all.",
            ),
            data: json!({
                "wall": analysis.wall(), "heapLimit": analysis.memory.heap,
                "cluster": { "name": "", "host": "", "step": whole.grid.step(), "first": 0, "values": columns(&cluster) },
                "hosts": longest_lived(&mut parts.hosts()), "executors": longest_lived(&mut parts.executors()),
            }),
        }
    }
}

/// A list for each figure, with no more digits than a chart can show.
fn columns(points: &[Point]) -> Map<String, Value> {
    type Figure = fn(&Point) -> Option<f64>;
    let figures: [(&str, Figure); 11] = [
        ("allocated", |point| Some(point.cores_allocated)),
        ("busy", |point| Some(point.cores_busy)),
        ("runnable", |point| Some(point.runnable_tasks)),
        ("cpu", |point| point.cpu_cores),
        ("gc", |point| point.gc_share),
        ("heap", |point| point.fullest_heap.map(|heap| heap.as_f64())),
        ("input", |point| point.input_rate),
        ("output", |point| point.output_rate),
        ("shuffleRead", |point| point.shuffle_read_rate),
        ("shuffleWrite", |point| point.shuffle_write_rate),
        ("remoteRead", |point| point.remote_read_rate),
    ];
    let digits = |value: f64| if value < 1.0 { 1000.0 } else { 10.0 };
    let short = |value: f64| match (value * digits(value)).round() / digits(value) {
        value if value >= 100.0 || value.fract() == 0.0 => json!(value.round() as u64),
        value => json!(value),
    };
    let column = |figure: Figure| points.iter().map(|point| figure(point).map(short)).collect();
    figures.into_iter().map(|(name, figure)| (name.to_owned(), column(figure))).collect()
}
