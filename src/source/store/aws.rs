//! AWS settings as the AWS CLI finds them. object_store alone reads neither profiles nor SSO sessions.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::BehaviorVersion;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use tokio::sync::Mutex;

/// Credentials are renewed this long before they expire, so that no request is signed with stale ones.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

pub(super) async fn builder() -> AmazonS3Builder {
    let (config, mut builder) =
        (aws_config::load_defaults(BehaviorVersion::latest()).await, AmazonS3Builder::from_env());
    if let Some(region) = config.region() {
        builder = builder.with_region(region.as_ref());
    }
    let set = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint].map(|key| builder.get_config_value(&key));
    if let Some(endpoint) = set.into_iter().flatten().next().or(config.endpoint_url().map(str::to_owned)) {
        // Whoever writes `http://` has already chosen to do without TLS.
        builder = builder.with_allow_http(endpoint.starts_with("http://")).with_endpoint(endpoint);
    }
    match config.credentials_provider() {
        Some(chain) => builder.with_credentials(Arc::new(Credentials { chain, current: Mutex::default() })),
        None => builder,
    }
}

/// The chain would run a program or call a service for every request, so its answer is kept.
#[derive(Debug)]
struct Credentials {
    chain: SharedCredentialsProvider,
    current: Mutex<Option<(Arc<AwsCredential>, Option<SystemTime>)>>,
}

#[async_trait::async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut current = self.current.lock().await;
        if let Some((credential, expiry)) = &*current
            && expiry.is_none_or(|expiry| SystemTime::now() + RENEWAL_MARGIN < expiry)
        {
            return Ok(Arc::clone(credential));
        }
        let found = self.chain.provide_credentials().await;
        let found = found.map_err(|error| object_store::Error::Generic { store: "S3", source: error.into() })?;
        let credential = Arc::new(AwsCredential {
            key_id: found.access_key_id().to_owned(),
            secret_key: found.secret_access_key().to_owned(),
            token: found.session_token().map(str::to_owned),
        });
        *current = Some((Arc::clone(&credential), found.expiry()));
        Ok(credential)
    }
}
