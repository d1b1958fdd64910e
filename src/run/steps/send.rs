//! The `send` action.

use crate::host::{Host, Job, SendJob};
use crate::plan::TextFields;
use crate::run::frame::{Fallible, Frame};
use crate::run::render;

pub async fn run<H: Host>(frame: Frame<'_, H>, step: &TextFields) -> Fallible<H::Value, H> {
    let mut fields = Vec::new();
    for (name, template) in &step.fields {
        let template = if *name == "message" { &template.map_text(|text| text.replace("\\n", "\n")) } else { template };
        fields.push((*name, render::text(frame, template).await?));
    }
    let text = |name: &str| fields.iter().find(|(field, _)| *field == name).map(|(_, text)| text.clone());
    let setting = |name: &str| text(name).filter(|text| !text.trim().is_empty());
    let channel = text("channel").unwrap_or("imessage".into()).to_ascii_lowercase();
    let address = if channel == "ntfy" { "topic" } else { "to" };
    let nowhere = || format!("there is nowhere to send it: \"{address}\" is not set");
    let to = setting(address).or_else(|| setting("to")).ok_or_else(nowhere)?;
    let text = text("message").unwrap_or_default();
    let output = frame.host().text(&text);
    frame.perform(&Job::Send(SendJob { channel, to, title: setting("title"), text })).await?;
    Ok(output)
}
