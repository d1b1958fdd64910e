//! What follows a failure, in order: the step's retries, the plugins, its `onError` function, and skipping.

use super::frame::{Fallible, Frame};
use super::step::{self, Done, Running};
use super::{Failure, interrupt, render};
use crate::host::{Callee, Event, Host, SkipReason, Stamp, StepRetry, StepStatus};
use crate::plan::Backoff;
use crate::plan::quantity::Unit;

/// How long to wait before retry number `attempt`, counted from 1.
pub fn backoff_delay(delay: f64, backoff: Backoff, attempt: u32) -> f64 {
    match backoff {
        Backoff::Flat => delay,
        Backoff::Linear => delay * f64::from(attempt),
        Backoff::Exponential => delay * (1u64 << attempt.saturating_sub(1).min(62)) as f64,
    }
}

pub fn can_recover<H: Host>(frame: Frame<'_, H>, failure: &Failure<H::Value>) -> bool {
    failure.cause.is_recoverable() && !frame.aborted()
}

pub async fn run<H: Host>(
    running: &Running<'_, H>,
    failure: Failure<H::Value>,
    began: Stamp,
) -> Fallible<Done<H::Value>, H> {
    let Running { frame, step, .. } = *running;
    let host = frame.host();
    let mut failure = match retry(running, failure).await? {
        Ok(output) => return Ok(Done { status: StepStatus::Ok, output, error: None, reused: false }),
        Err(failure) => failure,
    };

    if let Some(function) = step.recovery.handler {
        let handler = Callee::Handler { function, error: &failure.error(host), step: &step.name };
        match frame.catch(host.call(frame.scope, frame.path, handler).await) {
            Ok(_) => {
                interrupt::note_return(frame);
                let error = Some(failure.message.clone());
                return Ok(Done { status: StepStatus::Recovered, output: None, error, reused: false });
            }
            Err(thrown) => failure = thrown,
        }
    }
    if !step.recovery.skip || !can_recover(frame, &failure) {
        return Err(failure);
    }
    let output = step::blank(frame, step, began);
    running.report_skip(SkipReason::Error, Some(&failure.error(host))).await;
    Ok(Done { status: StepStatus::Skipped, output, error: Some(failure.message.clone()), reused: false })
}

/// Tries again for as long as anything asks to. The outer error is one that nothing may recover from.
async fn retry<H: Host>(
    running: &Running<'_, H>,
    mut failure: Failure<H::Value>,
) -> Fallible<Fallible<Option<H::Value>, H>, H> {
    let Running { frame, step, .. } = *running;
    let recovery = &step.recovery;
    if !can_recover(frame, &failure) {
        return Err(failure);
    }
    let retries = render::quantity(frame, &recovery.retries, "retries", Unit::Count).await? as u32;
    for attempt in running.tries.map_or(0, |tries| tries.used()).saturating_add(1)..=u32::MAX {
        let (asker, delay) = if attempt <= retries {
            let delay = render::quantity(frame, &recovery.delay, "retryDelay", Unit::Duration).await?;
            ("step.retries", backoff_delay(delay, recovery.backoff, attempt))
        } else if let Some(plugin) = ask_plugins(running, &mut failure).await {
            (plugin, 0.0)
        } else {
            break;
        };
        report(running, asker, attempt, delay, &mut failure).await;
        if delay > 0.0 {
            frame.host().sleep(frame.scope, delay).await;
        }
        step::readmit(frame).await?;
        match step::attempt(running).await {
            Ok(output) => return Ok(Ok(output)),
            Err(again) if !can_recover(frame, &again) => return Err(again),
            Err(again) => failure = again,
        }
    }
    frame.unless_aborted()?;
    Ok(Err(failure))
}

pub async fn report<H: Host>(
    running: &Running<'_, H>,
    plugin: &str,
    attempt: u32,
    delay: f64,
    failure: &mut Failure<H::Value>,
) {
    running.frame.run.shared.warnings.withdraw(running.frame.path);
    if let Some(place) = running.place() {
        let event = Event::StepRetry(StepRetry { place, plugin, attempt, delay });
        running.frame.emit(event, Some(&failure.error(running.frame.host()))).await;
    }
}

/// The name of the first plugin that wants another try.
async fn ask_plugins<'a, H: Host>(running: &Running<'a, H>, failure: &mut Failure<H::Value>) -> Option<&'a str> {
    let Running { frame, step, position, .. } = *running;
    let host = frame.host();
    for (plugin, name) in position.plugins.iter().enumerate() {
        let hook = Callee::Plugin { plugin, error: &failure.error(host), step: &step.name, index: position.index };
        match host.call(frame.scope, frame.path, hook).await {
            Ok(Some(_)) => return Some(name),
            Ok(None) => {}
            Err(error) => frame.log(&format!("plugin \"{name}\" failed: {}", host.message(&error))).await,
        }
    }
    None
}
