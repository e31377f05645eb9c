//! A socket that reports how far the request has been written.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

pub(super) type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// Shared only because hyper owns the socket. One task at a time touches it.
#[derive(Default)]
pub(super) struct Progress {
    started: AtomicBool,
    unflushed: AtomicBool,
    aborted: AtomicBool,
}

impl Progress {
    pub(super) fn begin_request(&self) {
        self.started.store(false, Relaxed);
    }

    /// Whether a write was so much as tried for this request.
    pub(super) fn started(&self) -> bool {
        self.started.load(Relaxed)
    }

    /// Whether the whole request is with the kernel. hyper buffers head and body before it writes either.
    pub(super) fn finished(&self) -> bool {
        self.started() && !self.unflushed.load(Relaxed)
    }

    /// Makes closing discard what the kernel has not sent, which it would otherwise deliver late.
    pub(super) fn abort(&self) {
        self.aborted.store(true, Relaxed);
    }
}

pub(super) struct Wire {
    pub stream: Stream,
    pub progress: Arc<Progress>,
}

impl Wire {
    fn for_writing(&mut self) -> Pin<&mut Stream> {
        self.progress.started.store(true, Relaxed);
        self.progress.unflushed.store(true, Relaxed);
        Pin::new(&mut self.stream)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if self.progress.aborted.load(Relaxed) {
            let socket = match &self.stream {
                Either::Left(tcp) => tcp,
                Either::Right(tls) => tls.get_ref().0,
            };
            // It fails only for a socket that is already dead.
            let _ = socket.set_zero_linger();
        }
    }
}

impl AsyncRead for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.for_writing().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.for_writing().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.progress.unflushed.store(false, Relaxed);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
