//! Loopback ports that no other test can be given.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};

use super::PATIENCE;

/// A TCP port and the three after it, ours until this is dropped, whether or not anything listens there.
///
/// The claim is a UDP socket with the same number, which test runs in other processes see too. The range lies
/// below the one that the kernel draws from for outgoing connections.
pub struct Port {
    pub number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        let silent = |port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err();
        loop {
            let number = 10_000 + 4 * fastrand::u16(..2_500);
            if let Ok(claim) = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))
                && (number..number + 4).all(silent)
            {
                return Self { number, _claim: claim };
            }
        }
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }

    /// The status and body of a page that is served here. The status is 0 if there is no answer.
    pub fn get(&self, path: &str) -> (u16, String) {
        let fetch = || {
            let mut stream = TcpStream::connect(self.address()).ok()?;
            stream.set_read_timeout(Some(PATIENCE)).ok()?;
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
            let mut reply = String::new();
            stream.read_to_string(&mut reply).ok()?;
            Some((reply.split(' ').nth(1)?.parse().ok()?, reply.split_once("\r\n\r\n")?.1.to_owned()))
        };
        fetch().unwrap_or_default()
    }
}
