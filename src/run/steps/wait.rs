use crate::host::Host;
use crate::plan::quantity::{Quantity, Unit};
use crate::run::frame::{Frame, Output};
use crate::run::render;

pub async fn run<H: Host>(frame: Frame<'_, H>, ms: &Quantity) -> Output<H> {
    let ms = render::quantity(frame, ms, "ms", Unit::Duration).await?;
    frame.host().sleep(frame.scope, ms).await;
    frame.unless_aborted().map(|()| None)
}
