//! AWS settings as the AWS CLI finds them. object_store alone reads neither profiles nor SSO sessions.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::service_config::ServiceConfigKey;
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use tokio::sync::Mutex;

use super::transport::Transport;

/// Credentials are renewed this long before they expire, so that no request is signed with stale ones.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

pub(super) async fn builder(timeout: Duration) -> object_store::Result<AmazonS3Builder> {
    let config = aws_config::defaults(BehaviorVersion::latest()).http_client(Transport::for_sdk(timeout)).load().await;
    let mut builder = AmazonS3Builder::from_env();
    if let Some(region) = config.region() {
        builder = builder.with_region(region.as_ref());
    }
    let set = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint].map(|key| builder.get_config_value(&key));
    if let Some(endpoint) = set.into_iter().flatten().next().or_else(|| endpoint(&config)) {
        if !endpoint.contains("://") {
            let source = "the endpoint in AWS_ENDPOINT_URL or the profile must start with http:// or https://".into();
            return Err(object_store::Error::Generic { store: "S3", source });
        }
        // Whoever writes `http://` has already chosen to do without TLS.
        builder = builder.with_allow_http(endpoint.starts_with("http://")).with_endpoint(endpoint);
    }
    Ok(match config.credentials_provider() {
        Some(chain) => builder.with_credentials(Arc::new(Credentials { chain, current: Mutex::default() })),
        None => builder,
    })
}

/// The profile's endpoint for S3, else for all services, else that of a region outside amazonaws.com.
fn endpoint(config: &SdkConfig) -> Option<String> {
    let key =
        ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok()?;
    let in_china = config.region().filter(|region| region.as_ref().starts_with("cn-"));
    let set = config.service_config().and_then(|services| services.load_config(key));
    set.or(config.endpoint_url().map(str::to_owned))
        .or(in_china.map(|region| format!("https://s3.{region}.amazonaws.com.cn")))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn china_has_its_own_domain() {
        let of = |region| endpoint(&SdkConfig::builder().region(aws_config::Region::from_static(region)).build());
        assert_eq!(of("cn-north-1").unwrap(), "https://s3.cn-north-1.amazonaws.com.cn");
        assert_eq!(of("eu-west-1"), None);
    }
}
