//! What every request has in common, whether it fetches a log or delivers metrics.

use std::sync::{Arc, LazyLock};

use hyper_util::client::proxy::matcher::Matcher;
use ureq::config::ConfigBuilder;
use ureq::tls::TlsConfig;
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy};
use url::{Host, Url};

/// A variable that is set to something. A secret that was read from a file often ends in a line break.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn config() -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "it lacks only post-quantum key exchange; aws-lc adds a minute to every build")]
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    // Servers inside a company are signed by its own authority, which only the system's store knows.
    #[cfg(feature = "remote")]
    let tls = tls.root_certs(ureq::tls::RootCerts::PlatformVerifier);
    Agent::config_builder().user_agent(concat!("emberlens/", env!("CARGO_PKG_VERSION"))).tls_config(tls.build())
}

/// The proxy that curl would use. ureq by itself sends every scheme to the first proxy that is set.
pub fn proxy(url: &Url) -> Option<Proxy> {
    static RULES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    if is_loopback(url) {
        return None;
    }
    RULES.intercept(&url.as_str().parse().ok()?)?;
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".to_owned()];
    Proxy::new(&names.iter().find_map(|name| variable(name).or_else(|| variable(&name.to_uppercase())))?).ok()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Whether the same request may well succeed a moment later.
pub fn is_transient(error: &ureq::Error) -> bool {
    use ureq::Error;
    match error {
        Error::StatusCode(status) => matches!(status, 408 | 429 | 500..),
        // A certificate that is not trusted arrives as invalid data.
        Error::Io(error) => error.kind() != std::io::ErrorKind::InvalidData,
        _ => matches!(error, Error::Timeout(_) | Error::ConnectionFailed | Error::Protocol(_)),
    }
}
