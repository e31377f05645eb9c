//! A host in Rust: writes an order and its intent in one transaction, then reads the outcome.
//!
//! `DATABASE_URL=postgres://app@localhost/app cargo run --example host -- order-42`

use std::time::Duration;

use anyhow::Context;
use sendproof::Intent;
use tokio_postgres::{Client, NoTls};
use uuid::Uuid;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let order = std::env::args().nth(1).context("usage: host ORDER")?;
    let url = std::env::var("DATABASE_URL").context("DATABASE_URL")?;
    let (mut client, connection) = tokio_postgres::connect(&url, NoTls).await?;
    tokio::spawn(connection);

    let id = place_order(&mut client, &order).await?;
    println!("{id} {}", outcome(&client, id).await?);
    Ok(())
}

/// Safe to repeat: the key names the event, so a second call finds the first one's intent.
async fn place_order(client: &mut Client, order: &str) -> anyhow::Result<Uuid> {
    let payload = serde_json::json!({ "order": order }).to_string();
    let intent = Intent::new("orders", payload).with_key(format!("placed-{order}"));

    let transaction = client.transaction().await?;
    transaction.execute("insert into orders (id) values ($1) on conflict do nothing", &[&order]).await?;
    let stored = sendproof::enqueue(&transaction, &intent).await?;
    transaction.commit().await?;
    Ok(stored.id)
}

/// Waits a minute at most. Whatever the state is then, sending again is not the host's job.
async fn outcome(client: &Client, id: Uuid) -> anyhow::Result<String> {
    let mut state = String::new();
    for _ in 0..300 {
        state = client.query_one("select state from sendproof.intents where id = $1", &[&id]).await?.try_get(0)?;
        if !matches!(state.as_str(), "pending" | "queued" | "attempted") {
            break;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(state)
}
