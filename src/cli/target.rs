//! The flags that say where metrics go and what they are called there, for `export` and `watch`.

use anyhow::{Context, anyhow, bail, ensure};
use itertools::Itertools;

use crate::export::delivery::{Endpoint, Receiver, Sender, Socket};
use crate::export::metrics::Naming;
use crate::http::variable;
use crate::units::Millis;

const DOGSTATSD_PORT: u16 = 8125;
const GMOND_PORT: u16 = 8649;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Monitor {
    /// Text for a Pushgateway or the textfile collector
    Prometheus,
    /// DogStatsD, or the series API
    Datadog,
    /// gmond's protocol
    Ganglia,
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Metrics")]
pub(super) struct TargetArgs {
    /// Deliver to a Pushgateway's URL, or to HOST[:PORT] of DogStatsD or gmond. For Datadog's API: its URL, or `api` for
    /// the site in DD_SITE; the key comes from DD_API_KEY [default: print what would be sent]
    #[arg(long, value_name = "ADDRESS", requires = "to", conflicts_with = "output")]
    pub send: Option<String>,
    /// Print what --send would deliver, and contact nobody
    #[arg(long, requires = "send")]
    dry_run: bool,
    /// Give Spark's usual metrics the names that existing Prometheus and Datadog dashboards use
    #[arg(long)]
    spark_names: bool,
    /// A series for each live executor [default: one for the driver and one for the sum of the rest]
    #[arg(long)]
    per_executor: bool,
    /// The cluster_name label [default: none in Prometheus; in Datadog the Databricks cluster, else the platform]
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<String>,
    /// A label or tag to add to every series; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
}

impl TargetArgs {
    pub(super) fn naming(&self) -> anyhow::Result<Naming> {
        if let Some(name) = self.labels.iter().map(|(name, _)| name).duplicates().next() {
            bail!("the label `{name}` is given twice");
        }
        let (cluster, labels) = (self.cluster_name.clone().filter(|name| !name.is_empty()), self.labels.clone());
        Ok(Naming { spark_names: self.spark_names, per_executor: self.per_executor, cluster, labels })
    }

    pub(super) fn delivers(&self) -> bool {
        self.send.is_some() && !self.dry_run
    }

    /// Without `--send` it has the receiver's usual address, and serves only to show what would be sent.
    pub(super) fn sender(&self, to: Monitor, interval: Millis, lifetime: Millis) -> anyhow::Result<Sender> {
        let naming = self.naming()?;
        ensure!(
            to != Monitor::Ganglia
                || !(naming.spark_names || naming.per_executor || naming.cluster.is_some()) && naming.labels.is_empty(),
            "Ganglia has no labels and no Spark names: leave out --spark-names, --per-executor, --cluster-name and --label"
        );
        let receiver = self.receiver(to).map_err(|reason| anyhow!(reason)).context("cannot use --send")?;
        Ok(Sender { receiver, naming, interval, lifetime })
    }

    fn receiver(&self, to: Monitor) -> Result<Receiver, &'static str> {
        let address = self.send.as_deref().map_or("localhost", str::trim);
        let is_url = address.split_once("://").is_some_and(|(scheme, _)| scheme.to_lowercase().starts_with("http"));
        Ok(match to {
            Monitor::Prometheus => Receiver::Pushgateway { endpoint: Endpoint::new(address)?, by_run: false },
            Monitor::Datadog if is_url => self.datadog_api(address)?,
            Monitor::Datadog if address.eq_ignore_ascii_case("api") => {
                let site = variable("DD_SITE").unwrap_or_else(|| "datadoghq.com".to_owned());
                self.datadog_api(&format!(
                    "https://api.{}",
                    site.trim_start_matches("https://").trim_start_matches("app.")
                ))?
            }
            Monitor::Datadog => Receiver::DogStatsD(Socket::new(address, DOGSTATSD_PORT)?),
            Monitor::Ganglia => Receiver::Gmond(Socket::new(address, GMOND_PORT)?),
        })
    }

    fn datadog_api(&self, url: &str) -> Result<Receiver, &'static str> {
        let endpoint = Endpoint::new(url.trim_end_matches('/').trim_end_matches("/api/v2/series"))?;
        let key = variable("DD_API_KEY").unwrap_or_default();
        Ok(Receiver::DatadogApi(if self.dry_run { endpoint } else { endpoint.with_api_key(&key)? }))
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("expected NAME=VALUE")?;
    let is_valid = name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    match (is_valid, Naming::is_taken(name)) {
        (false, _) => Err("a label's name is a letter followed by letters, digits and `_`"),
        (_, true) => Err("emberlens sets a label of this name itself"),
        _ => Ok((name.to_owned(), value.to_owned())),
    }
}
