//! A loopback proxy that misbehaves: it answers 503, stalls, and drops connections in the middle of an answer.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// For `EMBERLENS_TIMEOUT`. A stall lasts until the client gives up.
pub const TIMEOUT: &str = "1";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    Busy,
    Drop,
    Stall,
}

pub const ALL_FAULTS: &[Fault] = &[Fault::Busy, Fault::Drop, Fault::Stall, Fault::Drop];

pub struct Proxy {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// The first requests for each URL meet these faults in turn.
    pub fn start(upstream: u16, faults: &'static [Fault]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = Arc::clone(&proxy.requests);
        std::thread::spawn(move || {
            let mut turns = HashMap::<String, usize>::new();
            for client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head: Vec<_> = lines.filter(|line| !line.to_lowercase().starts_with("connection:")).collect();
                let Some(first) = head.first() else { continue };
                let turn = turns.entry(first.split("offset=").next().unwrap().to_owned());
                let fault = faults.get(*turn.and_modify(|turn| *turn += 1).or_default()).copied();
                requests.lock().unwrap().push(head.join("\n").to_lowercase());
                std::thread::spawn(move || relay(client, &head, upstream, fault));
            }
        });
        proxy
    }

    /// The heads of the requests since the last call, in lower case.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn relay(mut client: TcpStream, head: &[String], upstream: u16, fault: Option<Fault>) -> io::Result<()> {
    if fault == Some(Fault::Busy) {
        return client.write_all(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    }
    let (mut server, mut answer) = (TcpStream::connect(("127.0.0.1", upstream))?, Vec::new());
    server.write_all(format!("{}\r\nConnection: close\r\n\r\n", head.join("\r\n")).as_bytes())?;
    server.read_to_end(&mut answer)?;
    let head_end = memchr::memmem::find(&answer, b"\r\n\r\n").unwrap();
    let (head, body) = answer.split_at(head_end);
    let sent = if fault.is_some() { 4 + (body.len() - 4) / 2 } else { body.len() };
    client.write_all(&[head, b"\r\nConnection: close", &body[..sent]].concat())?;
    if fault == Some(Fault::Stall) {
        io::copy(&mut client, &mut io::sink())?;
    }
    Ok(())
}
