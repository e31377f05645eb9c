//! The host's trace runs through the attempt to the provider.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use crate::support::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const HOST_SPAN: &str = "00f067aa0ba902b7";

fn send_traced(lab: &Lab) -> Sent {
    let headers = format!(r#"{{"TraceParent": "00-{TRACE}-{HOST_SPAN}-01"}}"#);
    lab.send_with("orders", "the-payload", &format!("destination => 'the-recipient', headers => '{headers}'"))
}

fn spans(collector: &Provider) -> Vec<Span> {
    let exports = collector.requests().into_iter().map(|request| ExportTraceServiceRequest::decode(&*request.body));
    exports
        .flat_map(|export| export.unwrap().resource_spans)
        .flat_map(|r| r.scope_spans)
        .flat_map(|s| s.spans)
        .collect()
}

#[test]
fn each_attempt_is_a_child_of_the_hosts_span_and_the_parent_of_the_providers() {
    let (lab, collector) = (Lab::new(), Provider::accepting());
    let provider = Provider::new(|request| Reply::status(if request.nth == 1 { 429 } else { 200 }));
    lab.route("orders", &provider.url, "");
    lab.set_env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    let process = lab.start("run");
    let (traced, plain) = (send_traced(&lab), lab.send("orders", "x"));
    lab.reach([("acknowledged", 2)]);
    process.terminate();
    assert!(process.wait_for_exit().success());

    let spans = spans(&collector);
    assert_eq!((spans.len(), &*collector.requests()[0].path), (4, "/v1/traces"));
    let children: Vec<_> = spans.iter().filter(|span| hex::encode(&span.parent_span_id) == HOST_SPAN).collect();
    let expected: Vec<_> =
        children.iter().map(|span| format!("00-{TRACE}-{}-01", hex::encode(&span.span_id))).collect();
    let passed_on: Vec<_> =
        provider.requests_for(&traced).iter().map(|request| request.header("traceparent")).collect();
    assert_eq!(passed_on, expected);
    assert_mentions(&format!("{:?}", children[0]), "not_accepted");
    assert_mentions(&format!("{:?}", children[1]), &traced.id.to_string());
    assert_eq!(provider.requests_for(&plain)[0].header("traceparent"), "");
    assert_hides(&format!("{spans:?}"), "the-");
}

#[test]
fn a_silent_collector_delays_nothing_and_a_faulty_url_is_refused() {
    let (lab, provider, collector) = (Lab::new(), Provider::accepting(), Provider::new(|_| Reply::Silence));
    lab.route("orders", &provider.url, "");
    lab.set_env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    let process = lab.start("run");
    lab.wait(&send_traced(&lab), "acknowledged");
    process.terminate();
    assert!(process.wait_for_exit().success());
    assert_mentions(&process.log(), "did not reach the collector");

    lab.set_env("OTEL_EXPORTER_OTLP_ENDPOINT", "not a url");
    assert_mentions(&lab.cli_fails(2, "run"), "OTEL_EXPORTER_OTLP_ENDPOINT");
}
