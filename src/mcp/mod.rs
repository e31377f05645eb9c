//! `sendproof mcp`: two tools for a model, over standard input and output.

mod outbox;
mod remote;
mod tools;
mod words;

pub(crate) use outbox::Outbox;
use rmcp::ServiceExt;

/// Serves until the client closes standard input.
pub(crate) async fn serve(outbox: Outbox) -> anyhow::Result<()> {
    let warning = words::about_repeats(outbox.catches_repeats().await?);
    if let Some(warning) = warning {
        tracing::warn!(route = outbox.route(), "{warning}");
    }
    // The library's error quotes the client's message, which may hold a payload.
    let session = tools::Tools::new(outbox, warning).serve(rmcp::transport::stdio()).await;
    session.map_err(|_| anyhow::anyhow!("no MCP client opened a session on standard input"))?.waiting().await?;
    Ok(())
}
