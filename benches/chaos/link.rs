//! A stretch of network on loopback, whose connections can be cut or left half open.

use std::mem;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::RUNTIME;

/// What befalls the connections that were made since the last fault.
#[derive(Clone, Default)]
struct Fate {
    silenced: CancellationToken,
    cut: CancellationToken,
}

pub struct Link {
    pub address: SocketAddr,
    fate: Arc<Mutex<Fate>>,
}

impl Link {
    pub fn to(port: u16) -> Result<Self> {
        let fate = Arc::new(Mutex::new(Fate::default()));
        let current = fate.clone();
        let address = serve(move |client| carry(client, port, current.lock().expect("a link panicked").clone()))?;
        Ok(Self { address, fate })
    }

    /// The open connections carry nothing more, not even a close, until dropping the guard cuts them. New ones work.
    pub fn silence(&self) -> DropGuard {
        let fate = mem::take(&mut *self.fate.lock().expect("a link panicked"));
        fate.silenced.cancel();
        fate.cut.drop_guard()
    }

    pub fn cut(&self) {
        drop(self.silence());
    }
}

async fn carry(mut client: TcpStream, port: u16, fate: Fate) -> Option<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?;
    server.set_nodelay(true).ok()?;
    tokio::select! {
        _ = copy_bidirectional_with_sizes(&mut client, &mut server, 1 << 16, 1 << 16) => {}
        () = fate.silenced.cancelled() => fate.cut.cancelled().await,
    }
    Some(())
}

/// Listens on a free port for as long as the program runs.
pub fn serve<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> Result<SocketAddr>
where
    F: Future<Output = Option<()>> + Send + 'static,
{
    let _entered = RUNTIME.enter();
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(4096)?;
    let address = listener.local_addr()?;
    RUNTIME.spawn(async move {
        loop {
            if let Ok((stream, _)) = listener.accept().await
                && stream.set_nodelay(true).is_ok()
            {
                tokio::spawn(handle(stream));
            }
        }
    });
    Ok(address)
}
