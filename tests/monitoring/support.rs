//! Reads Prometheus text, and runs `watch` in the background.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant, SystemTime};

use regex::Regex;

use crate::common::{Output, Scratch, edit, emberlens, lines};

pub const AWKWARD_NAME: &str = "a \"b\", c|d\\e\nf:größe 売上 <&>";
/// A line break becomes a space as text enters the timeline.
pub const AWKWARD_LABEL: &str = "a \"b\", c|d\\e f:größe 売上 <&>";

pub fn renamed(log: &str, id: &str, name: &str) -> Vec<String> {
    let mut lines = lines(log);
    edit(&mut lines, "ApplicationStart", |start| (start["App ID"], start["App Name"]) = (id.into(), name.into()));
    lines
}

pub fn awkward_log(scratch: &Scratch) -> PathBuf {
    scratch.log("awkward", &renamed("jobs/demo.zstd", "app/1", AWKWARD_NAME))
}

pub fn export(log: &Path, args: &[&str]) -> Output {
    Output::of(emberlens().arg("export").arg(log).args(args))
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
    pub time: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Metrics(pub Vec<Sample>);

impl Metrics {
    /// Panics at a line that is not well formed, and at a repeated series.
    pub fn parse(text: &str) -> Self {
        const LABEL: &str = r#"([a-zA-Z_][a-zA-Z0-9_]*)="((?:[^"\\]|\\["\\n])*)""#;
        static PAIR: LazyLock<Regex> = LazyLock::new(|| Regex::new(LABEL).unwrap());
        let sample = |line: &str| {
            let (series, numbers) =
                line.split_at(line.rfind('}').map_or_else(|| line.find(' ').unwrap(), |end| end + 1));
            let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
            let pairs: Vec<_> = PAIR.captures_iter(labels).collect();
            assert_eq!(pairs.iter().map(|pair| &pair[0]).collect::<Vec<_>>().join(",") + "}", labels);
            let unescape = |value: &str| serde_json::from_str::<String>(&format!("\"{value}\"")).unwrap();
            let labels = pairs.iter().map(|pair| (pair[1].to_owned(), unescape(&pair[2]))).collect();
            let mut numbers = numbers.split_whitespace().map(|number| number.parse().unwrap());
            Sample { name: name.to_owned(), labels, value: numbers.next().unwrap(), time: numbers.next() }
        };
        let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(sample).collect();
        let keys = samples.iter().map(|one| (&one.name, &one.labels, one.time.map(f64::to_bits)));
        assert!(itertools::Itertools::all_unique(&mut { keys }), "a series is repeated");
        Self(samples)
    }

    pub fn of(log: &Path, args: &[&str]) -> Self {
        let output = export(log, &[&["--to", "prometheus"], args].concat());
        assert_eq!(output.code, 0, "{}", output.stderr);
        Self::parse(&output.stdout)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Sample> {
        self.0.iter().filter(move |sample| sample.name == name)
    }

    /// The sum over the series of `name`, or of `name=x` for those with a label of that value.
    pub fn sum(&self, selector: &str) -> Option<f64> {
        let (name, wanted) = selector.split_once('=').map_or((selector, None), |(name, value)| (name, Some(value)));
        let is_wanted =
            |sample: &&Sample| wanted.is_none_or(|wanted| sample.labels.values().any(|value| value == wanted));
        self.named(name).filter(is_wanted).map(|sample| sample.value).reduce(|a, b| a + b)
    }
}

/// Polls until `look` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn get(url: &str) -> Option<(u16, String)> {
    let mut response = ureq::get(url).config().http_status_as_error(false).proxy(None).build().call().ok()?;
    Some((response.status().as_u16(), response.body_mut().read_to_string().ok()?))
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    std::fs::File::options().append(true).create(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

pub fn backdate(path: &Path, hours: u64) {
    let time = SystemTime::now() - Duration::from_secs(hours * 3600);
    std::fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

/// A process that is killed with it.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Watch {
    process: Process,
    pub address: String,
    pub messages: Arc<Mutex<String>>,
}

impl Watch {
    pub fn start(directory: &Path, args: &[&str]) -> Self {
        Self::with_environment(directory, args, &[])
    }

    pub fn with_environment(directory: &Path, args: &[&str], environment: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_emberlens"));
        command.env_clear().envs(environment.iter().copied());
        command.arg("watch").arg(directory).args(["--listen", "0", "--interval", "50ms"]).args(args);
        let mut process = Process(command.stderr(Stdio::piped()).spawn().unwrap());
        let (stderr, messages) = (process.0.stderr.take().unwrap(), Arc::<Mutex<String>>::default());
        let shared = Arc::clone(&messages);
        std::thread::spawn(move || {
            BufReader::new(stderr)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| *shared.lock().unwrap() += &(line + "\n"));
        });
        let address = eventually("the address", || {
            let messages = messages.lock().unwrap();
            assert!(!messages.contains("error:"), "{messages}");
            Some(messages.split_once("serving http://")?.1.split_once('/')?.0.to_owned())
        });
        Self { process, address, messages }
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        get(&format!("http://{}{path}", self.address)).unwrap()
    }

    pub fn scrape(&self) -> Metrics {
        Metrics::parse(&self.get("/metrics").1)
    }

    /// The first scrape in which `selector` sums to `value`.
    #[track_caller]
    pub fn until(&self, selector: &str, value: Option<f64>) -> Metrics {
        eventually(&format!("{selector} to be {value:?}"), || {
            Some(self.scrape()).filter(|all| all.sum(selector) == value)
        })
    }

    /// A scrape that reflects all that was written before the call.
    pub fn settled(&self) -> Metrics {
        let polls = |metrics: &Metrics| metrics.sum("emberlens_watch_polls_total").unwrap_or(0.0);
        let before = polls(&self.scrape());
        let is_settled = |now: &Metrics| polls(now) >= before + 2.0 && now.sum("emberlens_watch_backlog") == Some(0.0);
        eventually("two polls", || Some(self.scrape()).filter(is_settled))
    }

    /// Sends SIGTERM, and returns the exit code.
    pub fn terminate(mut self) -> Option<i32> {
        assert!(Command::new("sh").arg("-c").arg(format!("kill {}", self.process.0.id())).status().unwrap().success());
        self.process.0.wait().unwrap().code()
    }
}
