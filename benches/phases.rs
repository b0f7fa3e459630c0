//! Times each phase alone, on the log in `EMBERLENS_BENCH_LOG` or else on the bundled demo.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::LazyLock;

use divan::Bencher;
use divan::counter::BytesCount;
use emberlens::internals::{self, Analysis, Reader, Simulator};
use emberlens::load::{self, Run};
use emberlens::render;
use emberlens::report::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static LOG: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("EMBERLENS_BENCH_LOG").map_or("testdata/jobs/demo.zstd".into(), PathBuf::from));
static RUN: LazyLock<Run> = LazyLock::new(read_into_timeline);

fn main() {
    divan::Divan::default().sample_count(10).config_with_args().main();
}

#[divan::bench]
fn decode_events(bencher: Bencher) {
    let bytes = std::fs::read(&*LOG).expect("the log is one readable file");
    let decode =
        || Reader::default().read(&mut &bytes[..], rayon::current_num_threads(), &mut |_| ControlFlow::Continue(()));
    bencher.counter(BytesCount::new(bytes.len())).bench(decode);
}

#[divan::bench]
fn read_into_timeline() -> Run {
    load::load(&LOG, &Default::default()).expect("the log is readable")
}

#[divan::bench]
fn analysis(bencher: Bencher) {
    let run = &*RUN;
    bencher.bench(|| Analysis::new(run));
}

#[divan::bench]
fn analysis_and_twelve_sizes(bencher: Bencher) {
    let run = &*RUN;
    bencher.bench(|| internals::simulation(run));
}

#[divan::bench]
fn findings(bencher: Bencher) {
    let analysis = Analysis::new(&RUN);
    let simulator = Simulator::new(&analysis);
    bencher.bench(|| internals::findings(&analysis, simulator.as_ref()));
}

#[divan::bench]
fn whole_report(bencher: Bencher) {
    let run = &*RUN;
    bencher.bench(|| Report::new(run, &Default::default()));
}

#[divan::bench(args = ["json", "full text"])]
fn rendering(bencher: Bencher, format: &str) {
    let report = Report::new(&RUN, &Default::default());
    bencher.bench(|| match format {
        "json" => render::json(&report, &mut std::io::sink()),
        _ => render::report(&report, true).write_text(&mut std::io::sink(), Default::default()),
    });
}
