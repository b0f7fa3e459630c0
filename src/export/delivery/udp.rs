//! Datagrams to DogStatsD or gmond.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::thread::sleep;
use std::time::Duration;
use std::{fmt, io};

use url::Url;

use super::{DeliveryError, SendFailure, with_retries};

/// A receiver's buffer holds about a hundred datagrams and drops the rest silently, so they go in bursts.
const BURST: usize = 16;
const BURST_PAUSE: Duration = Duration::from_millis(4);
/// How long a host nearby takes to answer that nothing listens on the port.
const REFUSAL_WAIT: Duration = Duration::from_millis(25);

pub struct Socket {
    /// `host:port`, resolved anew for each delivery, since an agent can move.
    address: String,
}

impl Socket {
    /// `host`, `host:port` or `udp://host:port`.
    pub fn new(address: &str, default_port: u16) -> Result<Self, &'static str> {
        let url = Url::parse(&format!("udp://{}", address.trim_start_matches("udp://"))).ok();
        let is_bare = |url: &Url| url.path().len() <= 1 && url.username().is_empty();
        let address = url
            .filter(is_bare)
            .and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port().unwrap_or(default_port))));
        address.map(|address| Self { address }).ok_or("expected HOST or HOST:PORT")
    }

    /// UDP confirms nothing. What can be noticed is a name that does not resolve and a port that is closed.
    pub(super) fn send(&self, datagrams: &[impl AsRef<[u8]>]) -> Result<(), DeliveryError> {
        with_retries(self, || {
            self.try_send(datagrams).map_err(|error| SendFailure {
                reason: error.to_string(),
                is_transient: true,
                is_of_content: false,
                retry_after: None,
            })
        })
    }

    fn try_send(&self, datagrams: &[impl AsRef<[u8]>]) -> io::Result<()> {
        // Agents listen on IPv4 by default, while `localhost` may resolve to IPv6 first.
        let address = self.address.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
        let socket = match address {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
        };
        socket.connect(address)?;
        for burst in datagrams.chunks(BURST) {
            for datagram in burst {
                socket.send(datagram.as_ref())?;
            }
            sleep(BURST_PAUSE);
        }
        sleep(REFUSAL_WAIT);
        socket.take_error()?.map_or(Ok(()), Err)
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "udp://{}", self.address)
    }
}
