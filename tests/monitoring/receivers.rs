//! Loopback stand-ins for an HTTP receiver and for a UDP one.

use std::net::UdpSocket;
use std::sync::{Arc, Mutex};

use tiny_http::{Header, Response, Server};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub headers: Vec<String>,
    pub body: String,
    pub status: u16,
}

pub struct Http {
    pub url: String,
    requests: Arc<Mutex<Vec<Received>>>,
}

impl Http {
    /// `status` is given the number of requests so far. A refusal repeats the request's headers, as a careless proxy might.
    pub fn start(status: impl Fn(usize) -> u16 + Send + 'static) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let (url, requests) = (format!("http://{}", server.server_addr()), Arc::<Mutex<Vec<Received>>>::default());
        let (shared, elsewhere) = (Arc::clone(&requests), format!("{url}/elsewhere"));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (mut body, status) = (String::new(), status(shared.lock().unwrap().len()));
                request.as_reader().read_to_string(&mut body).unwrap();
                let headers: Vec<_> = request
                    .headers()
                    .iter()
                    .map(|header| format!("{}: {}", header.field.to_string().to_lowercase(), header.value))
                    .collect();
                let answer = Response::from_string(if status < 300 { String::new() } else { headers.join("\n") });
                let (method, path) = (request.method().to_string(), request.url().to_owned());
                shared.lock().unwrap().push(Received { method, path, headers, body, status });
                let location = Header::from_bytes("Location", elsewhere.as_bytes()).unwrap();
                let _ = request.respond(answer.with_status_code(status).with_header(location));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Received> {
        self.requests.lock().unwrap().clone()
    }
}

pub struct Udp {
    pub address: String,
    datagrams: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Udp {
    pub fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let (address, datagrams) = (socket.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::clone(&datagrams);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length) = socket.recv(&mut buffer) {
                shared.lock().unwrap().push(buffer[..length].to_vec());
            }
        });
        Self { address, datagrams }
    }

    /// All that was sent before the call: it sends an empty datagram after them, and waits for that.
    pub fn take(&self) -> Vec<Vec<u8>> {
        UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[], &self.address).unwrap();
        crate::support::eventually("the datagrams", || {
            let mut datagrams = self.datagrams.lock().unwrap();
            let end = datagrams.iter().position(Vec::is_empty)?;
            Some(datagrams.drain(..=end).take(end).collect())
        })
    }
}
