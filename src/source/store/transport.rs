//! Carries the requests of object_store and of the AWS SDK over the HTTP client that the rest of the program uses.
//!
//! Each future is driven by a thread that does nothing else meanwhile, so a request may block.

use std::io::Read;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use aws_smithy_runtime_api::client::http as sdk;
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest as SdkRequest, HttpResponse as SdkResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use http_body::Frame;
use object_store::client::{HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService};
use object_store::{ClientConfigKey, ClientOptions};
use ureq::http::{Request, Response};
use ureq::{Agent, Proxy};
use url::Url;

use crate::http;

/// As many as there are downloads at once.
const IDLE_CONNECTIONS: usize = 128;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub(super) struct Transport {
    agent: Agent,
    proxy: Option<Proxy>,
}

impl Transport {
    fn new(connect_timeout: Duration, read_timeout: Duration, allows_http: bool, proxy: Option<Proxy>) -> Self {
        // Both libraries read an error's status and body themselves, and a redirect would break the signature.
        let config = http::config()
            .http_status_as_error(false)
            .max_redirects(0)
            .https_only(!allows_http)
            .timeout_connect(Some(connect_timeout))
            .timeout_per_read(Some(read_timeout))
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS);
        Self { agent: config.build().into(), proxy }
    }

    pub(super) fn for_store(options: &ClientOptions, read_timeout: Duration) -> Self {
        let option = |key| options.get_config_value(&key);
        let connect_timeout =
            option(ClientConfigKey::ConnectTimeout).and_then(|text| crate::parse::duration(&text).ok());
        let allows_http = option(ClientConfigKey::AllowHttp)
            .is_some_and(|text| ["true", "1", "on", "yes", "y"].contains(&&*text.to_lowercase()));
        let proxy = option(ClientConfigKey::ProxyUrl).and_then(|url| Proxy::new(&url).ok());
        Self::new(
            connect_timeout.map_or(read_timeout, |time| Duration::from_millis(time.0)),
            read_timeout,
            allows_http,
            proxy,
        )
    }

    pub(super) fn for_sdk(timeout: Duration) -> sdk::SharedHttpClient {
        sdk::http_client_fn(move |settings, _| {
            let [connect, read] =
                [settings.connect_timeout(), settings.read_timeout()].map(|set| set.unwrap_or(timeout));
            sdk::SharedHttpConnector::new(Self::new(connect, read, true, None))
        })
    }

    fn send(&self, request: Request<&[u8]>) -> Result<Response<ureq::Body>, ureq::Error> {
        let usual_proxy = || http::proxy(&Url::parse(&request.uri().to_string()).ok()?);
        let proxy = self.proxy.clone().or_else(usual_proxy);
        if request.method().is_safe() {
            return self.agent.run(self.agent.configure_request(request.map(|_body| ())).proxy(proxy).build());
        }
        self.agent.run(self.agent.configure_request(request).proxy(proxy).build())
    }

    fn send_for_sdk(&self, request: SdkRequest) -> Result<SdkResponse, ConnectorError> {
        let (head, body) = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?.into_parts();
        let failed = |error: ureq::Error| match error {
            ureq::Error::Timeout(_) => ConnectorError::timeout(error.into()),
            _ => ConnectorError::io(error.into()),
        };
        let response = self.send(Request::from_parts(head, body.bytes().unwrap_or_default()));
        let (head, mut body) = response.map_err(failed)?.into_parts();
        let response = Response::from_parts(head, SdkBody::from(body.read_to_vec().map_err(failed)?));
        response.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (head, body) = request.into_parts();
        let response = self.send(Request::from_parts(head, body.as_bytes().map_or(&[][..], |bytes| bytes)));
        let response = response.map_err(|error| {
            let kind = if http::is_transient(&error) { HttpErrorKind::Interrupted } else { HttpErrorKind::Unknown };
            HttpError::new(kind, error)
        })?;
        Ok(response.map(|body| HttpResponseBody::new(Chunks(Mutex::new(body.into_reader())))))
    }
}

impl sdk::HttpConnector for Transport {
    fn call(&self, request: SdkRequest) -> sdk::HttpConnectorFuture {
        sdk::HttpConnectorFuture::ready(self.send_for_sdk(request))
    }
}

struct Chunks(Mutex<ureq::BodyReader<'static>>);

impl http_body::Body for Chunks {
    type Data = Bytes;
    type Error = HttpError;

    fn poll_frame(self: Pin<&mut Self>, _: &mut Context) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        let mut chunk = vec![0; CHUNK_BYTES];
        Poll::Ready(match self.0.lock().unwrap_or_else(PoisonError::into_inner).read(&mut chunk) {
            Ok(0) => None,
            Ok(length) => Some(Ok(Frame::data(Bytes::from(chunk).slice(..length)))),
            Err(error) => Some(Err(HttpError::new(HttpErrorKind::Interrupted, error))),
        })
    }
}
