//! Keeps connections to strangers' URLs away from private addresses. It judges the very addresses that are dialled.

use std::future::{Ready, ready};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;
use std::task::{Context, Poll};

use hyper_util::client::legacy::connect::dns::Name;
use ipnet::IpNet;
use tower_service::Service;
use url::Host;

/// One answer for both, so that nobody can learn which internal names exist.
const NO_ADDRESS: &str = "the host has no public address";

/// From IANA's registries of special-purpose addresses. The IPv6 ones are those inside `2000::/3`.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
     192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 \
     2001::/23 2001:db8::/32 3fff::/20"
        .split_whitespace()
        .flat_map(str::parse)
        .collect()
});

#[derive(Clone, Default)]
pub(crate) struct Guard {
    /// The route's `allow_networks`.
    pub allowed: Vec<IpNet>,
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to. Any other is itself.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    let v4 = |high: u16, low: u16| Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into();
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            v4(high, low)
        }
        _ => address,
    }
}

fn is_public(address: IpAddr) -> bool {
    let is_unicast = match address {
        IpAddr::V4(_) => true,
        IpAddr::V6(v6) => v6.segments()[0] >> 13 == 1,
    };
    is_unicast && !NOT_PUBLIC.iter().any(|network| network.contains(&address))
}

impl Guard {
    fn permits(&self, address: IpAddr) -> bool {
        let inner = unwrapped(address);
        is_public(inner) || self.allowed.iter().any(|network| network.contains(&address) || network.contains(&inner))
    }

    /// Whether the host is known to be out of bounds without asking a resolver.
    pub fn plainly_forbids(&self, host: &Host<&str>) -> bool {
        match *host {
            Host::Ipv4(address) => !self.permits(address.into()),
            Host::Ipv6(address) => !self.permits(address.into()),
            Host::Domain(name) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
                    && !self.permits(Ipv4Addr::LOCALHOST.into())
            }
        }
    }

    /// Those of the host's addresses that may be dialled.
    pub(super) async fn addresses<F>(&self, host: &Host, resolve: impl FnOnce(String) -> F) -> Result<Checked, String>
    where
        F: Future<Output = io::Result<Vec<IpAddr>>>,
    {
        let mut found = match host {
            Host::Ipv4(address) => vec![(*address).into()],
            Host::Ipv6(address) => vec![(*address).into()],
            Host::Domain(name) => resolve(name.clone()).await.unwrap_or_default(),
        };
        found.retain(|&address| self.permits(address));
        if found.is_empty() { Err(NO_ADDRESS.to_owned()) } else { Ok(Checked(found)) }
    }
}

pub(super) async fn system_resolver(name: String) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
}

/// Addresses that have passed. As a resolver it gives these for any name, so no second lookup can bring others.
#[derive(Clone)]
pub(super) struct Checked(Vec<IpAddr>);

impl Service<Name> for Checked {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(Vec::from_iter(self.0.iter().map(|&address| SocketAddr::new(address, 0))).into_iter()))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// What would be dialled for this host, if the resolver gave `answer`.
    fn dialled(guard: &Guard, host: &str, answer: &[&str]) -> Result<Vec<String>, String> {
        let url = url::Url::parse(&format!("http://{host}/")).unwrap();
        let resolve = |_| ready(Ok(answer.iter().map(|address| address.parse().unwrap()).collect()));
        let checked = guard.addresses(&url.host().unwrap().to_owned(), resolve).now_or_never().unwrap()?;
        Ok(checked.0.iter().map(IpAddr::to_string).collect())
    }

    #[test]
    fn both_ends_of_every_special_range_are_refused_however_they_are_wrapped() {
        assert_eq!(NOT_PUBLIC.len(), 18);
        for address in NOT_PUBLIC.iter().flat_map(|network| [network.network(), network.broadcast()]) {
            assert!(!Guard::default().permits(address), "{address}");
            let IpAddr::V4(v4) = address else { continue };
            let (high, low) = (v4.to_bits() >> 16, v4.to_bits() & 0xffff);
            for wrapped in [format!("::ffff:{v4}"), format!("64:ff9b::{v4}"), format!("2002:{high:x}:{low:x}::1")] {
                assert!(!Guard::default().permits(wrapped.parse().unwrap()), "{wrapped}");
            }
        }
    }

    #[test]
    fn the_neighbours_of_those_ranges_pass() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 \
                      223.255.255.255 2001:200:: 2606:4700::1 ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2002:b00::";
        for address in public.split_whitespace() {
            assert!(Guard::default().permits(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn no_spelling_of_a_private_address_passes() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. 0 ①②⑦.0.0.1 %31%32%37.1 169.254.169.254 [::] \
                     [::1] [::127.0.0.1] [::ffff:7f00:1] [fd00:ec2::254] [fe80::1] [ff02::1] [64:ff9b:1::1] [2001::1] \
                     localhost LOCALHOST. app.localhost";
        for host in hosts.split_whitespace() {
            let url = url::Url::parse(&format!("http://{host}/")).unwrap();
            assert!(Guard::default().plainly_forbids(&url.host().unwrap()), "{host}");
            assert_eq!(dialled(&Guard::default(), host, &["127.0.0.1"]), Err(NO_ADDRESS.into()), "{host}");
        }
    }

    #[test]
    fn a_name_is_judged_by_each_answer_and_only_what_passes_is_dialled() {
        let guard = Guard { allowed: vec!["10.8.0.0/16".parse().unwrap()] };
        let mixed = ["10.9.0.1", "11.0.0.1", "::1", "10.8.0.1"];
        assert_eq!(dialled(&guard, "a.example", &mixed), Ok(vec!["11.0.0.1".into(), "10.8.0.1".into()]));
        assert_eq!(dialled(&guard, "a.example", &["10.9.0.1"]), Err(NO_ADDRESS.into()));
        assert_eq!(dialled(&guard, "a.example", &[]), Err(NO_ADDRESS.into()));
    }
}
