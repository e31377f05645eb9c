//! Optional OTLP export: one span for each attempt, under the host's `traceparent`.

use std::collections::HashMap;
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

use crate::config::ConfigError;
use crate::decision::Verdict;
use crate::providers::{Message, Outcome};

const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
const PARENT: &str = "traceparent";
/// What is left of the 10 s that a drain may take beyond the route's `timeout`.
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

pub(crate) struct AttemptSpan(Context);

impl Traces {
    /// On where the standard variables name a collector.
    pub fn from_environment() -> Result<Option<Self>, ConfigError> {
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let Some(variable) = ENDPOINTS.into_iter().find(|name| is_set(name)) else { return Ok(None) };
        // The exporter would take a faulty URL for none, and export to its default.
        let is_url = |text: String| url::Url::parse(&text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        let invalid =
            || ConfigError::invalid(variable, "expected a collector's OTLP/HTTP URL, such as http://otel:4318");
        if !std::env::var(variable).is_ok_and(is_url) {
            return Err(invalid());
        }
        let exporter = SpanExporter::builder().with_http().build().map_err(|_| invalid())?;
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        if !is_set("OTEL_SERVICE_NAME") {
            resource = resource.with_service_name("sendproof");
        }
        let provider =
            SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
        Ok(Some(Self { tracer: provider.tracer("sendproof"), provider }))
    }

    /// Starts the span, and makes it the parent that the message's headers pass on.
    pub fn begin(&self, route: &str, attempt: i32, message: &mut Message) -> AttemptSpan {
        let propagator = TraceContextPropagator::new();
        let mut carrier: HashMap<_, _> =
            message.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).collect();
        let parent = propagator.extract(&carrier);
        let span = self.tracer.span_builder(format!("attempt {route}")).with_kind(SpanKind::Client).with_attributes([
            KeyValue::new("sendproof.route", route.to_owned()),
            KeyValue::new("sendproof.intent.id", message.id.to_string()),
            KeyValue::new("sendproof.attempt", i64::from(attempt)),
        ]);
        let context = parent.with_span(span.start_with_context(&self.tracer, &parent));
        // A provider learns of a trace only where the host meant it to.
        if parent.span().span_context().is_valid() {
            propagator.inject_context(&context, &mut carrier);
            message.headers.retain(|name, _| !name.eq_ignore_ascii_case(PARENT));
            message.headers.extend(carrier.remove_entry(PARENT));
        }
        AttemptSpan(context)
    }

    pub fn flush(&self) {
        if self.provider.shutdown_with_timeout(FLUSH_WITHIN).is_err() {
            tracing::warn!("the last spans did not reach the collector");
        }
    }
}

impl AttemptSpan {
    pub fn end(self, outcome: &Outcome) {
        let span = self.0.span();
        span.set_attribute(KeyValue::new("sendproof.verdict", outcome.verdict.as_str()));
        if let Some(status) = outcome.http_status {
            span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
        }
        if !matches!(outcome.verdict, Verdict::Accepted { .. }) {
            span.set_status(Status::error(outcome.detail.clone().unwrap_or_default()));
        }
        span.end();
    }
}
