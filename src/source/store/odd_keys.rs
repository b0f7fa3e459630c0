//! Takes keys such as `logs//app-1` out of a listing. object_store cannot name them, and would fail the whole page.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::path::Path;
use regex::{Captures, Regex};

use super::transport::Transport;
use crate::patterns::constant;

/// An object in a listing of S3 or Google, or of Azure, and its key.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| constant(r"(?s)<Contents>.*?</Contents>|<Blob>.*?</Blob>"));
static KEY: LazyLock<Regex> = LazyLock::new(|| constant(r"<(?:Key|Name)>([^<]*)<"));

/// The keys that were taken out, other than those of empty objects.
#[derive(Clone, Debug, Default)]
pub(super) struct OddKeys(Arc<Mutex<BTreeSet<String>>>);

impl OddKeys {
    pub(super) fn take_under(&self, prefix: &str) -> Vec<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extract_if(.., |key| key.starts_with(prefix)).collect()
    }

    fn take_out(&self, page: &str) -> String {
        let kept = ENTRY.replace_all(page, |entry: &Captures| {
            let key = KEY.captures(&entry[0]).map(|key| key[1].to_owned());
            let Some(key) = key.filter(|key| Path::parse(key).is_err()) else { return entry[0].to_owned() };
            if !["<Size>0<", "<Content-Length>0<"].iter().any(|empty| entry[0].contains(empty)) {
                self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
            }
            String::new()
        });
        kept.into_owned()
    }
}

#[derive(Debug)]
pub(super) struct Connector {
    pub odd_keys: OddKeys,
    /// How long a server may be silent.
    pub timeout: Duration,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(FilteredClient {
            client: Transport::for_store(options, self.timeout),
            odd_keys: self.odd_keys.clone(),
        }))
    }
}

#[derive(Debug)]
struct FilteredClient {
    client: Transport,
    odd_keys: OddKeys,
}

#[async_trait::async_trait]
impl HttpService for FilteredClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let is_listing = parameters.any(|parameter| ["list-type=2", "comp=list"].contains(&parameter));
        let response = self.client.call(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let page = self.odd_keys.take_out(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, page.into()))
    }
}
