//! A TCP proxy that breaks its first connection at a chosen point of the exchange, whatever the protocol.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::{Port, RUNTIME, block_on, until};

/// A side that has been quiet for this long has had its say.
const PAUSE: Duration = Duration::from_millis(100);

/// How much of the last turn gets through.
#[derive(Debug, Clone, Copy)]
pub enum Share {
    Nothing,
    Half,
    AllButOneByte,
    All,
}

pub struct Cutter {
    pub address: SocketAddr,
    has_cut: Arc<AtomicBool>,
    first: JoinHandle<io::Result<()>>,
    later: JoinHandle<()>,
    _port: Port,
}

impl Cutter {
    /// A turn is what one side says until the other speaks. They count from 0.
    pub fn to(server: SocketAddr, turn: usize, share: Share) -> Self {
        let (port, has_cut) = (Port::reserve(), Arc::new(AtomicBool::new(false)));
        let listener = block_on(TcpListener::bind(port.address())).unwrap();
        let (hand_over, handed) = tokio::sync::oneshot::channel();
        let flag = has_cut.clone();
        let first = RUNTIME.spawn(async move {
            let (client, _) = listener.accept().await?;
            drop(hand_over.send(listener));
            let mut server = TcpStream::connect(server).await?;
            drop(carry(client, &mut server, turn, share, &flag).await);
            // Once the server hangs up too, it has acted on all that it got.
            server.shutdown().await?;
            tokio::io::copy(&mut server, &mut tokio::io::sink()).await.map(drop)
        });
        // Later connections work, so that a second request would show in the server's record.
        let later = RUNTIME.spawn(async move {
            let Ok(listener) = handed.await else { return };
            while let Ok((mut client, _)) = listener.accept().await {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await
                });
            }
        });
        Self { address: port.address(), has_cut, first, later, _port: port }
    }

    /// Whether the exchange got as far as the chosen turn.
    pub fn has_cut(&self) -> bool {
        self.has_cut.load(Ordering::SeqCst)
    }

    pub fn wait_until_closed(&self) {
        until("the server to hang up", || self.first.is_finished());
    }
}

impl Drop for Cutter {
    fn drop(&mut self) {
        self.first.abort();
        self.later.abort();
    }
}

async fn carry(
    mut client: TcpStream,
    server: &mut TcpStream,
    last: usize,
    share: Share,
    has_cut: &AtomicBool,
) -> io::Result<()> {
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut turn, mut speaker) = (0, None);
    loop {
        let (mut asked, mut answered) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        let from_client = tokio::select! {
            read = client.read_buf(&mut asked) => read.map(|_| true)?,
            read = server.read_buf(&mut answered) => read.map(|_| false)?,
        };
        let (from, to, mut bytes) =
            if from_client { (&mut client, &mut *server, asked) } else { (&mut *server, &mut client, answered) };
        if bytes.is_empty() {
            return Ok(());
        }
        turn += usize::from(speaker.replace(from_client) == Some(!from_client));
        if turn == last {
            has_cut.store(true, Ordering::SeqCst);
            while let Ok(Ok(1..)) = timeout(PAUSE, from.read_buf(&mut bytes)).await {}
            let length = match share {
                Share::Nothing => 0,
                Share::Half => bytes.len() / 2,
                Share::AllButOneByte => bytes.len() - 1,
                Share::All => bytes.len(),
            };
            return to.write_all(&bytes[..length]).await;
        }
        to.write_all(&bytes).await?;
    }
}
