//! Loopback ports that no other test can be given.

use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};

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
}
