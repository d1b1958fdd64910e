use crate::host::Host;
use crate::run::frame::{Frame, Output};
use crate::run::render;
use crate::syntax::template::Template;

pub async fn run<H: Host>(frame: Frame<'_, H>, message: &Template) -> Output<H> {
    frame.log(&render::text(frame, message).await?).await;
    Ok(None)
}
