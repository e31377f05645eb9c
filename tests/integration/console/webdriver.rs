//! Headless Chromium, through ChromeDriver.

use std::path::Path;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// Without its cache of whole pages, Back always loads a page anew and restores its forms, which is the harder case.
/// The disabled features would each start a process for a toolbar that nobody sees.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage \
                     --disable-back-forward-cache --disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI";
const WIDE: u32 = 1280;
const NARROW: u32 = 360;
pub const ENTER: &str = "\u{e007}";

static AXE: LazyLock<String> = LazyLock::new(|| read(in_repository("tests/browser/node_modules/axe-core/axe.min.js")));
/// The console does not refresh while text is selected, so the page holds still for axe.
const SERIOUS_FAULTS: &str = "(async () => {
    getSelection().selectAllChildren(document.querySelector('h1'));
    const { violations } = await axe.run({ preload: false, resultTypes: ['violations'] });
    getSelection().removeAllRanges();
    return violations.filter(fault => ['serious', 'critical'].includes(fault.impact))
        .flatMap(fault => fault.nodes.slice(0, 3).map(node => `${fault.id}: ${node.html}: ${node.failureSummary}`));
})()";

pub struct Browser {
    client: Client,
    session: String,
    _driver: (Running, Port, TempDir),
}

impl Browser {
    pub fn start() -> Self {
        let (port, home) = (Port::reserve(), TempDir::new().unwrap());
        let mut command = tool("chromedriver", home.path());
        let driver = Running::spawn(command.arg(format!("--port={}", port.number)), &home.path().join("log"));
        let client = Client::builder().no_proxy().timeout(3 * PATIENCE).build().unwrap();
        until("ChromeDriver", || client.get(format!("http://{}/status", port.address())).send().is_ok());

        let mut flags: Vec<_> = FLAGS.split_whitespace().collect();
        // As root, Chromium starts only without its sandbox.
        if outcome(tool("id", home.path()).arg("-u").output().unwrap()).unwrap().trim() == "0" {
            flags.push("--no-sandbox");
        }
        let session = format!("http://{}/session", port.address());
        let mut browser = Self { client, session, _driver: (driver, port, home) };
        let wanted = json!({
            "goog:chromeOptions": { "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
            "timeouts": { "implicit": PATIENCE.as_secs() * 1000 },
        });
        let started = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.emulate(WIDE, "light");
        browser
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let (status, mut reply) = answer(self.client.post(format!("{}{path}", self.session)).json(&body));
        assert_eq!(status, 200, "{path} {body}: {reply}");
        reply["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    pub fn back(&self) {
        self.call("/back", json!({}));
    }

    pub fn reload(&self) {
        self.call("/refresh", json!({}));
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        let found = self.call("/element", json!({ "using": "css selector", "value": selector }));
        format!("/element/{}", found["element-6066-11e4-a52e-4f735466cecf"].as_str().unwrap())
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str) {
        self.element(selector);
    }

    /// A refresh may replace the element after it is found, and then it is looked for again.
    #[track_caller]
    fn use_element(&self, selector: &str, command: &str, body: Value) {
        let url = || format!("{}{}/{command}", self.session, self.element(selector));
        let is_fresh = |(_, reply): &(u16, Value)| reply["value"]["error"] != "stale element reference";
        let (status, reply) = watch(selector, PATIENCE, || answer(self.client.post(url()).json(&body)), is_fresh);
        assert_eq!(status, 200, "{selector}: {reply}");
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        // The driver would not scroll to a row that lies under the list's bar of buttons.
        self.evaluate(&format!("document.querySelector({selector:?})?.scrollIntoView({{ block: 'center' }})"));
        self.use_element(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn press(&self, selector: &str, keys: &str) {
        self.use_element(selector, "value", json!({ "text": keys }));
    }

    /// The text of each element that matches, with single spaces.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts = self.evaluate(&format!("[...document.querySelectorAll({selector:?})].map(each => each.innerText)"));
        let tidy = |text: &Value| text.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        texts.as_array().unwrap().iter().map(tidy).collect()
    }

    /// Waits until the page shows these words, and gives all its text.
    #[track_caller]
    pub fn shows(&self, words: &str) -> String {
        let text =
            || self.evaluate("document.querySelector('main')?.innerText").as_str().unwrap_or_default().to_owned();
        watch(words, PATIENCE, text, |text| text.contains(words))
    }

    /// What the browser has logged, which includes each breach of the content security policy.
    pub fn log(&self) -> String {
        self.call("/se/log", json!({ "type": "browser" })).to_string()
    }

    fn emulate(&self, width: u32, scheme: &str) {
        let screen = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
    }

    /// Checks that the page fits each width and that axe finds no serious fault, wide in the light and narrow in the dark.
    /// It photographs both if `DEV_SCREENSHOTS` names a folder.
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        until("the page to load", || self.evaluate("document.readyState") == "complete");
        for (width, scheme) in [(NARROW, "dark"), (390, "dark"), (720, "dark"), (WIDE, "light")] {
            self.emulate(width, scheme);
            let excess = self.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
            if [NARROW, WIDE].contains(&width) {
                self.photograph(&format!("{name}-{width}-{scheme}.png"), width);
                assert_eq!(self.serious_faults(), json!([]), "{name}, {scheme}");
            }
            assert_eq!(excess, 0, "{name} scrolls sideways at {width} px");
        }
    }

    pub fn serious_faults(&self) -> Value {
        if self.evaluate("window.axe === undefined") == true {
            self.devtools("Runtime.evaluate", json!({ "expression": *AXE }));
        }
        self.evaluate(SERIOUS_FAULTS)
    }

    fn photograph(&self, name: &str, width: u32) {
        let Some(folder) = std::env::var_os("DEV_SCREENSHOTS") else { return };
        let height = self.evaluate("document.documentElement.scrollHeight");
        let clip = json!({ "x": 0, "y": 0, "width": width, "height": height, "scale": 1 });
        let shot = self.devtools("Page.captureScreenshot", json!({ "captureBeyondViewport": true, "clip": clip }));
        std::fs::write(Path::new(&folder).join(name), STANDARD.decode(shot["data"].as_str().unwrap()).unwrap())
            .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.session).send();
    }
}
