use crate::host::Host;
use crate::plan::Shape;
use crate::run::frame::{Frame, Output};
use crate::run::{render, step};

/// The key is set with the step's own name, once the value has met the step's contract.
pub async fn run<H: Host>(frame: Frame<'_, H>, value: &Shape) -> Output<H> {
    let (host, output) = (frame.host(), render::shape(frame, value).await?);
    // A list or a map counts as its JSON, or one that holds its own last value would grow until memory ran out.
    if matches!(value, Shape::List(_) | Shape::Map(_)) {
        step::refuse_if_large(host, &frame.catch(host.append(&host.text(""), &output))?)?;
    }
    Ok(Some(output))
}
