//! The routes and bodies in `/openapi.json`, and the probes.

use reqwest::Method;
use serde_json::Value;

use crate::support::*;

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// A schema on one line, without the words about it.
fn shape(schema: &Value) -> String {
    fn strip(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(strip),
            Value::Object(object) => {
                object.retain(|key, value| !(key == "description" && value.is_string()));
                object.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let mut schema = schema.clone();
    strip(&mut schema);
    schema.to_string().replace("#/components/schemas/", "").replace('"', "")
}

fn describe_operation(route: &str, operation: &Value, lines: &mut Vec<String>) {
    let body = |holder: &Value| members(&holder["content"]).map(|(_, body)| shape(&body["schema"])).collect::<String>();
    lines.push(format!("{route} {}", body(&operation["requestBody"])).trim_end().into());
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        let (place, name) = (shape(&parameter["in"]), shape(&parameter["name"]));
        let need = if parameter["required"] == true { " required" } else { "" };
        lines.push(format!("{route} {place} {name}{need} {}", shape(&parameter["schema"])));
    }
    let successes = members(&operation["responses"]).filter(|(status, _)| status.starts_with('2'));
    lines.extend(successes.map(|(status, response)| format!("{route} answers {status} {}", body(response))));
}

#[test]
fn routes_and_bodies() {
    let lab = Lab::new();
    let (api, process) = (Api::of(&lab), lab.start("api"));
    let probes = ["/metrics", "/healthz", "/readyz"];
    let mut lines = probes.map(|path| format!("get {path} answers {}", process.get(path).0)).to_vec();
    let document = answer(api.request(Method::GET, "/openapi.json")).1;
    for (path, item) in members(&document["paths"]) {
        members(item)
            .for_each(|(method, operation)| describe_operation(&format!("{method} {path}"), operation, &mut lines));
    }
    let schemas = &document["components"]["schemas"];
    for (name, schema) in members(schemas) {
        if schema["properties"].is_null() {
            lines.push(format!("{name} {}", shape(schema)));
        }
        for (field, property) in members(&schema["properties"]) {
            let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field));
            lines.push(format!("{name}.{field}{} {}", if is_required { " required" } else { "" }, shape(property)));
        }
    }
    for reference in document.to_string().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas[name].is_object(), "{name} is referred to, and not described");
    }
    super::assert_snapshot("http", lines);
}
