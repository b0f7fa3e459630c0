//! Takes keys such as `logs//app-1` out of a listing. object_store cannot name them, and would fail the whole page.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::path::Path;
use regex::{Captures, Regex};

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

impl HttpConnector for OddKeys {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Sieve { client: ReqwestConnector::default().connect(options)?, odd_keys: self.clone() }))
    }
}

#[derive(Debug)]
struct Sieve {
    client: HttpClient,
    odd_keys: OddKeys,
}

#[async_trait::async_trait]
impl HttpService for Sieve {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let is_listing = parameters.any(|parameter| ["list-type=2", "comp=list"].contains(&parameter));
        let response = self.client.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let page = self.odd_keys.take_out(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, page.into()))
    }
}
