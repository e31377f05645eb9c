//! Opens a connection whose socket we can close ourselves.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::sync::Mutex;
use std::time::Duration;

use lapin::tcp::AMQPUriTcpExt;
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{AsyncTcpStream, Connection, ConnectionProperties};
use socket2::SockRef;

use super::Address;

/// How long a dropped connection has to say goodbye before its socket is cut.
const GOODBYE: Duration = Duration::from_secs(1);

/// Opens the socket here and not in lapin, to keep a handle on it and to use our own TLS settings.
pub(crate) async fn connect(Address { uri, tls }: Address, role: &str) -> lapin::Result<(Connection, SocketCutter)> {
    let runtime = lapin::runtime::default_runtime()?;
    let mut stream = AMQPUri { scheme: AMQPScheme::AMQP, ..uri.clone() }.connect_async(&runtime).await?;
    let AsyncTcpStream::Plain(plain) = &stream else {
        return Err(io::Error::other("expected a plain TCP stream").into());
    };
    let socket = SocketCutter(Some(plain.get_ref().as_fd().try_clone_to_owned()?.into()));
    if let Some(tls) = tls {
        stream = stream.into_rustls(&tls, &uri.authority.host).await?;
    }
    let stream = Mutex::new(Some(stream));
    let hand_over = async move |_, _| {
        let stream = stream.lock().ok().and_then(|mut stream| stream.take());
        stream.ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected).into())
    };
    let properties = ConnectionProperties::default().with_connection_name(format!("sendproof {role}").into());
    Ok((Connection::connector(uri, runtime, hand_over, properties).await?, socket))
}

/// Ends lapin's I/O thread, which otherwise waits on a silent or blocked broker to agree to close.
pub(crate) struct SocketCutter(Option<TcpStream>);

impl SocketCutter {
    /// Lets nothing more leave, whether lapin or the kernel still holds it.
    pub(crate) fn abort(&mut self) {
        if let Some(socket) = self.0.take() {
            // They fail only when the socket is closed already.
            let _ = SockRef::from(&socket).set_linger(Some(Duration::ZERO));
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Drop for SocketCutter {
    fn drop(&mut self) {
        if let (Some(socket), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                tokio::time::sleep(GOODBYE).await;
                // It fails only when the socket is closed already.
                let _ = socket.shutdown(Shutdown::Both);
            });
        }
    }
}
