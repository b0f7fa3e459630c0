//! One client for each bucket, set up from the cloud's usual settings.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use super::cloud::Cloud;
use super::odd_keys::{Connector, OddKeys};
use super::{RUNTIME, aws, errors};
use crate::source::download::{self, RETRIES};

pub(super) trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

pub(super) struct Bucket {
    pub store: Box<dyn Store>,
    pub odd_keys: OddKeys,
    cloud: Cloud,
}

impl Bucket {
    pub(super) fn open(scheme: &str, authority: &str, key: &str) -> io::Result<Arc<Self>> {
        static OPEN: Mutex<BTreeMap<String, Arc<Bucket>>> = Mutex::new(BTreeMap::new());
        let (cloud, scheme) = match scheme {
            "s3" | "s3a" | "s3n" => (Cloud::Aws, "s3"),
            "gs" => (Cloud::Google, "gs"),
            _ => (Cloud::Azure, "abfss"),
        };
        let is_signed = cloud == Cloud::Azure && [authority, key].iter().any(|part| part.contains("sig="));
        if is_signed || authority.contains(':') {
            let advice = cloud.how_to_log_in();
            return Err(io::Error::other(format!(
                "the URL takes a bucket's name, with no credentials or port. {advice}"
            )));
        }
        let root = format!("{scheme}://{authority}");
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bucket) = open.get(&root) {
            return Ok(Arc::clone(bucket));
        }
        let odd_keys = OddKeys::default();
        let store = connect(cloud, &root, download::timeout()?, odd_keys.clone())
            .map_err(|error| errors::explain(cloud, &error))?;
        Ok(Arc::clone(open.entry(root).or_insert(Arc::new(Self { store, odd_keys, cloud }))))
    }

    pub(super) fn explain(&self, error: &object_store::Error) -> io::Error {
        errors::explain(self.cloud, error)
    }
}

fn connect(cloud: Cloud, root: &str, timeout: Duration, odd_keys: OddKeys) -> object_store::Result<Box<dyn Store>> {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(3), base: 3.0, ..Default::default() };
    let retry = RetryConfig { backoff, max_retries: RETRIES, ..Default::default() };
    let connector = Connector { odd_keys, timeout };
    Ok(match cloud {
        Cloud::Aws => {
            let builder = RUNTIME.block_on(aws::builder(timeout))?.with_url(root);
            Box::new(builder.with_retry(retry).with_http_connector(connector).build()?)
        }
        Cloud::Google => {
            let builder = GoogleCloudStorageBuilder::from_env().with_url(root);
            Box::new(builder.with_retry(retry).with_http_connector(connector).build()?)
        }
        Cloud::Azure => Box::new(azure(root).with_retry(retry).with_http_connector(connector).build()?),
    })
}

/// object_store knows the addresses of the public cloud alone, and not those of Azure Government or China.
fn azure(root: &str) -> MicrosoftAzureBuilder {
    let builder = MicrosoftAzureBuilder::from_env();
    let parts = root.trim_start_matches("abfss://").split_once('@').and_then(|(container, host)| {
        let (account, service) = host.split_once('.')?;
        Some((container, account, service.split_once(".core.")?.1))
    });
    match parts.filter(|&(.., domain)| domain != "windows.net") {
        Some((container, account, domain)) => {
            let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint);
            let endpoint = endpoint.unwrap_or(format!("https://{account}.blob.core.{domain}"));
            builder.with_account(account).with_container_name(container).with_endpoint(endpoint)
        }
        None => builder.with_url(root),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_azure_cloud_has_its_own_endpoint() {
        let endpoint = |root| azure(root).get_config_value(&AzureConfigKey::Endpoint);
        assert_eq!(
            endpoint("abfss://logs@acct.dfs.core.usgovcloudapi.net").unwrap(),
            "https://acct.blob.core.usgovcloudapi.net"
        );
        assert_eq!(endpoint("abfss://logs@acct.dfs.core.windows.net"), None);
    }
}
