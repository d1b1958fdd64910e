use super::frame::{Frame, Output};
use super::render;
use crate::host::Host;
use crate::plan::Shape;

/// The key is set with the step's own name, once the value has met the step's contract.
pub async fn run<H: Host>(frame: Frame<'_, H>, value: &Shape) -> Output<H> {
    render::shape(frame, value).await.map(Some)
}
