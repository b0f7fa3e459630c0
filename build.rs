//! Takes plotly.js out of the `plotly` crate and compresses it, so that each HTML report can carry it.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // The crate offers its scripts only as HTML, together with MathJax.
    let html = plotly::Plot::offline_js_sources();
    let mut scripts = html.split("</script>").filter_map(|element| Some(element.split_once('>')?.1));
    let library = scripts.find(|script| script.contains("* plotly.js v")).ok_or("the plotly crate has no plotly.js")?;

    let file = File::create(Path::new(&std::env::var("OUT_DIR")?).join("plotly.js.gz"))?;
    let mut gzip = GzEncoder::new(file, Compression::default());
    gzip.write_all(library.as_bytes())?;
    gzip.finish()?;
    Ok(())
}
