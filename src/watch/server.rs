//! Serves `/metrics` and `/healthz`. The text is made when it changes, so a scrape only copies it.

use std::io::{self, BufWriter, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tiny_http::{Header, Method, Request, Response};

use super::Watcher;
use crate::export::metrics::{Condition, Naming};
use crate::export::prometheus;

const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// A small page goes out in one write, so that its parts do not wait for each other's acknowledgements.
const WRITE_BYTES: usize = 256 << 10;

pub struct Server {
    pub address: SocketAddr,
    page: Arc<Mutex<MetricsPage>>,
}

#[derive(Clone)]
struct MetricsPage {
    applications: Arc<String>,
    own: String,
    is_listing: bool,
    updated: Instant,
}

impl Server {
    /// It reports itself unhealthy when it has had no update for `patience`.
    pub fn start(address: &str, timeout: Duration) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        let address = listener.local_addr()?;
        let page =
            MetricsPage { applications: Arc::default(), own: String::new(), is_listing: true, updated: Instant::now() };
        let page = Arc::new(Mutex::new(page));
        let shared = Arc::clone(&page);
        std::thread::spawn(move || {
            // The library stops accepting at its first error, such as a moment without a free file descriptor.
            loop {
                let server =
                    listener.try_clone().ok().and_then(|port| tiny_http::Server::from_listener(port, None).ok());
                for request in server.iter().flat_map(tiny_http::Server::incoming_requests) {
                    let page = lock(&shared).clone();
                    // A client that reads slowly must not hold up the others.
                    let _ = std::thread::Builder::new().spawn(move || page.answer(request, timeout));
                }
                drop(server);
                std::thread::sleep(RESTART_PAUSE);
            }
        });
        Ok(Self { address, page })
    }

    pub fn update(&self, watcher: &mut Watcher, naming: &Naming) {
        let applications = watcher.take_change().then(|| Arc::new(prometheus::text(watcher.snapshots(), naming)));
        let own = watcher.own_snapshot();
        let mut page = lock(&self.page);
        *page = MetricsPage {
            applications: applications.unwrap_or_else(|| Arc::clone(&page.applications)),
            own: prometheus::text([&own], naming),
            is_listing: own.condition == Condition::Running,
            updated: Instant::now(),
        };
    }
}

fn lock(page: &Mutex<MetricsPage>) -> MutexGuard<'_, MetricsPage> {
    page.lock().unwrap_or_else(PoisonError::into_inner)
}

impl MetricsPage {
    fn answer(&self, request: Request, timeout: Duration) -> io::Result<()> {
        let (status, body) = match request.url().split('?').next().unwrap_or_default() {
            _ if !matches!(request.method(), Method::Get | Method::Head) => (405, ["only GET and HEAD\n", ""]),
            "/metrics" => (200, [&**self.applications, &self.own]),
            "/healthz" if !self.is_listing => (503, ["the log directory cannot be listed\n", ""]),
            "/healthz" if self.updated.elapsed() > timeout => (503, ["polling has stalled\n", ""]),
            "/healthz" => (200, ["ok\n", ""]),
            path => (if path == "/" { 200 } else { 404 }, ["emberlens serves /metrics and /healthz\n", ""]),
        };
        let content_type = Header::from_bytes("Content-Type", prometheus::CONTENT_TYPE).into_iter().collect();
        let head = Response::new(status.into(), content_type, io::empty(), Some(body[0].len() + body[1].len()), None);
        // The library's own `respond` would copy megabytes in pieces of 8 KiB, so it writes only the head.
        let (version, is_head) = (request.http_version().clone(), *request.method() == Method::Head);
        let mut out = BufWriter::with_capacity(WRITE_BYTES, request.into_writer());
        head.with_chunked_threshold(usize::MAX).raw_print(&mut out, version, &[], true, None)?;
        if !is_head {
            for part in &body {
                out.write_all(part.as_bytes())?;
            }
        }
        out.flush()
    }
}
