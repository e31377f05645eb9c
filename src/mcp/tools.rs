//! The tools, and the shape of their answers.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::json;

use super::outbox::{Outbox, Trouble};
use super::words;

pub(super) struct Tools {
    outbox: Outbox,
    /// Set where a re-issued call without a key may be delivered twice.
    warning: Option<&'static str>,
}

// A misspelt `key` must not pass for a call that has none.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Message {
    /// The exact recipient, such as a room, a chat id or a mail address.
    to: String,
    /// Delivered as it is. At most 1 MiB.
    content: String,
    /// A name for this one message, made from its cause, such as "reply-to-4711". Calls with one key store one message.
    key: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// The id that send_message returned.
    id: String,
}

#[tool_router]
impl Tools {
    pub fn new(outbox: Outbox, warning: Option<&'static str>) -> Self {
        Self { outbox, warning }
    }

    /// Store a message for delivery. It returns once the message is stored, which does not mean delivered.
    /// Give a key. If a call is interrupted, repeat it only with the same key.
    #[tool(annotations(destructive_hint = false, idempotent_hint = false, open_world_hint = true))]
    async fn send_message(&self, Parameters(Message { to, content, key }): Parameters<Message>) -> CallToolResult {
        let has_key = key.is_some();
        match self.outbox.send(to, content, key).await {
            Ok(stored) => {
                let mut answer = json!(stored);
                let (result, state) = (words::about_result(stored.result), words::about_state(stored.state, None));
                answer["meaning"] = format!("{result} {state}").into();
                if let Some(warning) = self.warning.filter(|_| !has_key) {
                    answer["warning"] = format!("{warning} {}", words::WITHOUT_KEY).into();
                }
                CallToolResult::structured(answer)
            }
            Err(Trouble::KeyTaken) => error("key_taken", words::KEY_TAKEN, None),
            Err(Trouble::Refused(cause)) => error("not_stored", words::REFUSED, Some(cause)),
            Err(Trouble::NotKnown(cause)) => error("not_known", words::about_lost_answer(has_key), Some(cause)),
        }
    }

    /// Read what became of a message. Only acknowledged, confirmed and undelivered mean that the provider accepted it.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn message_status(&self, Parameters(Question { id }): Parameters<Question>) -> CallToolResult {
        let Ok(id) = id.parse() else {
            return error("invalid_id", "The id is the UUID that send_message returned, and not the key.", None);
        };
        match self.outbox.find(id).await {
            Ok(Some(standing)) => {
                let mut answer = json!(standing);
                answer["meaning"] = words::about_state(standing.state, Some(&standing.reason)).into();
                CallToolResult::structured(answer)
            }
            Ok(None) => error("not_found", words::NO_SUCH_MESSAGE, None),
            Err(Trouble::KeyTaken) => error("not_known", words::STATUS_NOT_KNOWN, None),
            Err(Trouble::Refused(cause) | Trouble::NotKnown(cause)) => {
                error("not_known", words::STATUS_NOT_KNOWN, Some(cause))
            }
        }
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let instructions: Vec<_> = [words::INSTRUCTIONS].into_iter().chain(self.warning).collect();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions.join(" "))
    }
}

fn error(code: &str, meaning: &str, cause: Option<String>) -> CallToolResult {
    CallToolResult::structured_error(json!({ "error": code, "meaning": meaning, "cause": cause }))
}
