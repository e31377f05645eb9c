//! `--stay`: the console, over made-up traffic that goes on until Ctrl-C.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use uuid::Uuid;

use super::Stage;

pub const ROUTES: [&str; 4] = ["orders", "refunds", "support-chat", "newsletter"];

pub async fn serve(stage: &mut Stage) -> Result<()> {
    let address = TcpListener::bind("127.0.0.1:0").await?.local_addr()?;
    let (token, url) = (Uuid::new_v4().simple().to_string(), &stage.provider_url);
    let settings = format!(
        r#"
        api = {{ listen = "{address}", tokens = [{{ name = "demo", role = "operator", token = "{token}" }}] }}
        [routes]
        orders = {{ kind = "http", url = "{url}" }}
        refunds = {{ kind = "http", url = "{url}", repeats = {{ within = "5m", then = "hold" }} }}
        support-chat = {{ kind = "http", url = "{url}", allow = [{{ destination = "customer-*", approval = true }}, {{}}] }}
        newsletter = {{ kind = "http", url = "{url}" }}
        "#
    );
    stage.config.extend(settings.parse::<toml::Table>()?);
    stage.start()?;
    stage.sendproof(&["route", "pause", "newsletter"])?;
    set_the_scene(stage).await?;
    stage.wait_for("the console", async || Ok(TcpStream::connect(address).await.is_ok())).await?;
    println!("\nThe console  http://{address}/?span=5m\nIts token    {token}\n\nCtrl-C stops it and removes its data.");

    for number in 10_000_u32.. {
        let (route, to) = [("orders", "warehouse-1"), ("refunds", "payments"), ("support-chat", "team-billing")]
            [fastrand::choice([0, 0, 0, 0, 1, 2]).unwrap_or(0)];
        let item = match fastrand::u32(..1000) {
            0 => "lose-reply",
            1..20 => "unknown",
            20..60 => "refuse-once",
            _ => "plain",
        };
        send(stage, route, &format!("{route}-{number}"), to, json!({ "item": item, "number": number })).await?;
        let tide = 1.5 + (f64::from(number) / 60.0).sin();
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..200)).mul_f64(tide)).await;
    }
    Ok(())
}

/// Something for each action to act on.
async fn set_the_scene(stage: &Stage) -> Result<()> {
    for (route, key, to, cents) in [
        ("refunds", "refund-8841", "payments", 4900),
        ("refunds", "refund-8857", "payments", 12_950),
        ("orders", "order-20417", "warehouse-1", 2300),
    ] {
        send(stage, route, key, to, json!({ "item": "lose-reply", "cents": cents })).await?;
    }
    for key in ["refund-8860", "refund-8860-again"] {
        send(stage, "refunds", key, "payments", json!({ "item": "plain", "cents": 1500 })).await?;
    }
    for (key, to, text) in [
        ("reply-311", "customer-1042", "Your refund of 49.00 is on its way."),
        ("reply-312", "customer-2210", "We have shipped a replacement today."),
    ] {
        send(stage, "support-chat", key, to, json!({ "text": text })).await?;
    }
    for reader in 1..=120 {
        let (key, to) = (format!("issue-12-reader-{reader}"), format!("reader-{reader}@example.com"));
        send(stage, "newsletter", &key, &to, json!({ "issue": 12 })).await?;
    }
    Ok(())
}

async fn send(stage: &Stage, route: &str, key: &str, to: &str, payload: Value) -> Result<()> {
    let send = "select sendproof.send($1, $2::text, key => $3, destination => $4, sender => 'shop')";
    stage.host.execute(send, &[&route, &payload.to_string(), &key, &to]).await?;
    Ok(())
}
