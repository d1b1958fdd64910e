//! The browser steps: `navigate`, `click`, `type`, `key`, `scroll` and `screenshot`.

use crate::host::{BrowserJob, Host, Job};
use crate::plan::TextFields;
use crate::run::frame::{Frame, Output};
use crate::run::render;
use crate::syntax::scalar::decimal;

const DEFAULT_SCROLL: f64 = 300.0;

pub async fn run<H: Host>(frame: Frame<'_, H>, step: &TextFields) -> Output<H> {
    let mut fields = Vec::new();
    for (name, template) in &step.fields {
        fields.push((*name, render::text(frame, template).await?));
    }
    let text = |name: &str| fields.iter().find(|(field, _)| *field == name).map(|(_, text)| text.clone());
    let pixels = |name: &str| {
        let number = |text: String| decimal(text.trim()).filter(|number| number.is_finite()).ok_or(text);
        text(name).map(number).transpose().map_err(|text| format!("\"{name}\" must be a number, not \"{text}\""))
    };
    let job = BrowserJob {
        action: step.action,
        text: ["url", "text", "key"].into_iter().find_map(text),
        selector: text("selector").filter(|text| !text.trim().is_empty()),
        x: pixels("x")?,
        y: pixels("y")?,
        delta_x: pixels("deltaX")?,
        delta_y: pixels("deltaY")?.or((step.action == "scroll").then_some(DEFAULT_SCROLL)),
    };
    let url = job.text.as_ref().filter(|_| step.action == "navigate").map(|url| frame.host().text(url));
    Ok(frame.perform(&Job::Browser(job)).await?.or(url))
}
