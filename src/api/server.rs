//! Connections, and how long a client may keep one without using it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::operations::MOST_WAITERS;

/// Calls that wait can never take the last thousand.
const CONNECTIONS: u32 = MOST_WAITERS as u32 + 1000;
/// Also how long an idle connection is kept.
const HEAD_WITHIN: Duration = Duration::from_secs(10);
const HEAD_BYTES: usize = 32 * 1024;
/// Ends a connection whose client never reads its reply. One in use is first closed in good order.
const LIFETIME: Duration = Duration::from_mins(5);
/// Closing on unread bytes resets the connection, and a client that is still sending would miss its refusal.
const LINGER: Duration = Duration::from_secs(2);
const DRAIN_WITHIN: Duration = Duration::from_secs(8);

/// Serves until `stop`, then lets the requests under way end.
pub(crate) async fn listen(listener: TcpListener, routers: watch::Receiver<Router>, stop: CancellationToken) {
    let slots = Arc::new(Semaphore::new(CONNECTIONS as usize));
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let Ok((mut stream, _)) = accepted else {
            // Most likely out of file descriptors, which only time mends.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(slot) = Arc::clone(&slots).try_acquire_owned() else { continue };
        let _ = stream.set_nodelay(true);
        let (routers, stop) = (routers.clone(), stop.clone());
        // Chosen for each request, so that a token which a reload has removed is refused on an open connection too.
        let service = service_fn(move |request| TowerToHyperService::new(routers.borrow().clone()).call(request));
        tokio::spawn(async move {
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN).max_buf_size(HEAD_BYTES);
            let mut connection = Box::pin(builder.serve_connection(TokioIo::new(&mut stream), service));
            if !matches!(timeout(LIFETIME, stop.run_until_cancelled(connection.as_mut())).await, Ok(Some(_))) {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(LIFETIME, connection.as_mut()).await;
            }
            drop(connection);
            let _ = stream.shutdown().await;
            let _ = timeout(LINGER, stop.run_until_cancelled(copy(&mut stream, &mut sink()))).await;
            drop(slot);
        });
    }
    drop(listener);
    let _ = timeout(DRAIN_WITHIN, slots.acquire_many(CONNECTIONS)).await;
}
