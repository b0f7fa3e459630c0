//! Blocking GET requests with retries, for the History Server and WebHDFS.

use std::io::{self, BufReader};
use std::sync::OnceLock;

use backon::BlockingRetryable;
use serde::de::DeserializeOwned;
use ureq::config::RedirectAuthHeaders;
use ureq::{Agent, Error};
use url::Url;

use super::download::{self, BACKOFF, Body};
use crate::http::{self, is_transient};

const IDLE_CONNECTIONS: usize = 32;

/// How to ask one server.
pub(super) struct Client {
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    /// What to do about a 401 or 403.
    pub when_denied: &'static str,
    /// What to do when no such server answers.
    pub when_absent: &'static str,
}

impl Client {
    pub(super) fn body(&self, url: &Url) -> io::Result<Body> {
        let agent = agent()?;
        let request = || Ok(Box::new(self.get(agent, url)?) as Body);
        request.retry(BACKOFF).when(is_transient).call().map_err(|error| self.explain(url, &error))
    }

    /// An answer that breaks off is asked for again.
    pub(super) fn json<T: DeserializeOwned>(&self, url: &Url) -> io::Result<T> {
        let agent = agent()?;
        let request = || match serde_json::from_reader(BufReader::new(self.get(agent, url)?)) {
            Err(error) if error.is_io() => Err(Error::Io(error.into())),
            parsed => Ok(parsed),
        };
        let parsed = request.retry(BACKOFF).when(is_transient).call().map_err(|error| self.explain(url, &error))?;
        parsed.map_err(|_| {
            let Self { when_absent, when_denied, .. } = self;
            io::Error::other(format!(
                "the answer is not the expected JSON. {when_absent}. If it is a login page: {when_denied}"
            ))
        })
    }

    fn get(&self, agent: &Agent, url: &Url) -> Result<ureq::BodyReader<'static>, Error> {
        let mut request = agent.get(url.as_str()).config().proxy(http::proxy(url)).build();
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        Ok(request.call()?.into_body().into_reader())
    }

    /// Never quotes the URL or the answer, since either can hold a token.
    fn explain(&self, url: &Url, error: &Error) -> io::Error {
        let server = url.origin().ascii_serialization();
        io::Error::other(match error {
            Error::StatusCode(404) => {
                return io::Error::new(io::ErrorKind::NotFound, "the server has no such log (HTTP 404)");
            }
            Error::StatusCode(status @ (401 | 403)) => {
                format!("access is denied (HTTP {status}). {}", self.when_denied)
            }
            Error::StatusCode(status) => format!("{server} answers HTTP {status}"),
            Error::Http(_) | Error::BadUri(_) => {
                "the address or the credential holds a character that HTTP does not allow".to_owned()
            }
            _ => format!("no answer from {server} ({error}). {}", self.when_absent),
        })
    }
}

/// One pool of connections for the process.
fn agent() -> io::Result<&'static Agent> {
    static AGENT: OnceLock<Agent> = OnceLock::new();
    let timeout = Some(download::timeout()?);
    Ok(AGENT.get_or_init(|| {
        http::config()
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .build()
            .into()
    }))
}

pub(super) fn parse(address: &str) -> io::Result<Url> {
    let url =
        Url::parse(address.trim()).map_err(|error| io::Error::other(format!("the address is not a URL ({error})")))?;
    let is_web = matches!(url.scheme(), "http" | "https");
    is_web.then_some(url).ok_or_else(|| io::Error::other("the address must start with http:// or https://"))
}

/// `base` with more segments in its path, each escaped as needed.
pub(super) fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
