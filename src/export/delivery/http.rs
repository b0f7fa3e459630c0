//! Requests to a Pushgateway or to Datadog's API.

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Agent;
use ureq::http::{HeaderValue, Request};
use url::Url;

use super::{DeliveryError, SendFailure, with_retries};
use crate::http;
use crate::secrets::{MASK, printable};
use crate::words::shorten;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REASON_CHARS: usize = 300;

/// A base URL. Its password and its key appear in no message.
pub struct Endpoint {
    url: Url,
    api_key: Option<String>,
    agent: Agent,
}

impl Endpoint {
    /// `host:port` alone means plain HTTP.
    pub fn new(address: &str) -> Result<Self, &'static str> {
        let full = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let url =
            Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
        let url = url.ok_or("expected a URL such as https://HOST or http://HOST:PORT, without a query")?;
        // A redirect would carry the key to whichever host it names.
        let config = http::config()
            .proxy(http::proxy(&url))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT));
        Ok(Self { url, api_key: None, agent: config.build().new_agent() })
    }

    pub fn with_api_key(self, key: &str) -> Result<Self, &'static str> {
        if self.url.scheme() != "https" && !http::is_loopback(&self.url) {
            Err("the API key would travel unencrypted: use https")
        } else if key.is_empty() || HeaderValue::from_str(key).is_err() {
            Err("DD_API_KEY must hold a Datadog API key")
        } else {
            Ok(Self { api_key: Some(key.to_owned()), ..self })
        }
    }

    pub(super) fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &str,
    ) -> Result<(), DeliveryError> {
        let url = format!("{}/{path}", self.url.as_str().trim_end_matches('/'));
        with_retries(self, || {
            let mut request = Request::builder().method(method).uri(&url).header("Content-Type", content_type);
            if let Some(key) = &self.api_key {
                request = request.header("DD-API-KEY", key);
            }
            let sent = request.body(body).map_err(ureq::Error::from).and_then(|request| self.agent.run(request));
            let mut response = sent.map_err(|error| self.refusal(&error.to_string(), &error, None))?;
            let (status, text) = (response.status(), response.body_mut().read_to_string().unwrap_or_default());
            if status.is_success() {
                return Ok(());
            }
            let retry_after = response.headers().get("Retry-After").and_then(|value| value.to_str().ok()?.parse().ok());
            let error = ureq::Error::StatusCode(status.as_u16());
            Err(self.refusal(&format!("it answered {status} {text}"), &error, retry_after.map(Duration::from_secs)))
        })
    }

    /// A server may repeat the credentials in its answer.
    fn refusal(&self, reason: &str, error: &ureq::Error, retry_after: Option<Duration>) -> SendFailure {
        let login =
            self.url.password().map(|password| BASE64_STANDARD.encode(format!("{}:{password}", self.url.username())));
        let secrets = [self.api_key.as_deref(), login.as_deref(), self.url.password()].into_iter().flatten();
        let reason = secrets.fold(reason.to_owned(), |reason, secret| reason.replace(secret, MASK));
        SendFailure {
            reason: shorten(printable(&reason).trim(), MAX_REASON_CHARS),
            is_transient: http::is_transient(error),
            is_of_content: matches!(error, ureq::Error::StatusCode(400 | 413 | 422)),
            retry_after,
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_does_not_travel_unencrypted() {
        let with_key = |url| Endpoint::new(url).unwrap().with_api_key("0123456789abcdef").is_ok();
        assert_eq!(
            ["http://intake.invalid", "https://intake.invalid", "http://[::1]:1"].map(with_key),
            [false, true, true]
        );
    }
}
