//! Steps that ask the host for one thing in the world: a browser call, or a message.

use serde::Serialize;
use tsify::Tsify;

use super::frame::{Attempt, Frame, Output};
use super::render;
use crate::host::Host;
use crate::plan::Errand;
use crate::syntax::scalar::decimal;

const DEFAULT_SCROLL: f64 = 300.0;

/// The step's fields, with refs resolved and defaults applied.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ErrandJob {
    #[tsify(type = "'navigate' | 'click' | 'type' | 'key' | 'scroll' | 'screenshot' | 'send'")]
    pub action: &'static str,
    /// The URL, the text to click or type, the key or the message.
    pub text: Option<String>,
    pub selector: Option<String>,
    pub x: Option<f64>,
    pub y: Option<f64>,
    pub delta_x: Option<f64>,
    pub delta_y: Option<f64>,
    pub channel: Option<String>,
    /// The recipient or the topic.
    pub to: Option<String>,
    pub title: Option<String>,
}

pub async fn run<H: Host>(frame: Frame<'_, H>, errand: &Errand) -> Output<H> {
    let mut fields = Vec::new();
    for (name, template) in &errand.fields {
        let template = match errand.action {
            "send" if *name == "message" => &template.map_text(|text| text.replace("\\n", "\n")),
            _ => template,
        };
        fields.push((*name, render::text(frame, template).await?));
    }
    let job = job::<H>(errand.action, &fields)?;
    let given = frame.catch(frame.host().perform(frame.scope, frame.path, &job).await)?;
    Ok(match errand.action {
        "navigate" | "send" => job.text.map(|text| frame.host().text(&text)),
        _ => given,
    })
}

fn job<H: Host>(action: &'static str, fields: &[(&str, String)]) -> Attempt<ErrandJob, H> {
    let text = |name: &str| fields.iter().find(|(field, _)| *field == name).map(|(_, text)| text.clone());
    let setting = |name: &str| text(name).filter(|text| !text.trim().is_empty());
    let pixels = |name: &str| {
        let number = |text: String| decimal(text.trim()).filter(|number| number.is_finite()).ok_or(text);
        text(name).map(number).transpose().map_err(|text| format!("\"{name}\" must be a number, not \"{text}\""))
    };
    let channel = (action == "send").then(|| text("channel").unwrap_or("imessage".into()).to_ascii_lowercase());
    let address = if channel.as_deref() == Some("ntfy") { "topic" } else { "to" };
    let job = ErrandJob {
        action,
        text: ["url", "text", "key", "message"].into_iter().find_map(text),
        selector: setting("selector"),
        x: pixels("x")?,
        y: pixels("y")?,
        delta_x: pixels("deltaX")?,
        delta_y: pixels("deltaY")?.or((action == "scroll").then_some(DEFAULT_SCROLL)),
        channel,
        to: setting(address).or_else(|| setting("to")),
        title: setting("title"),
    };
    if action == "send" && job.to.is_none() {
        return Err(format!("there is nowhere to send it: \"{address}\" is not set").into());
    }
    Ok(job)
}
