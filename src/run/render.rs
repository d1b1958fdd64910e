//! Resolving refs. It takes one pass: what a ref gives is never read for more refs.

use std::rc::Rc;

use super::frame::{Fallible, Frame};
use super::{ending, flow};
use crate::extract::json_text;
use crate::host::{Host, Kind};
use crate::plan::Shape;
use crate::plan::quantity::{Quantity, Unit};
use crate::syntax::template::{Part, Ref, Template};

/// The newer of what is stored and what is bound under a name. The run's vars are older than any write, and an
/// item or a subloop's var is newer than only what was written before it began.
pub fn lookup<H: Host>(frame: Frame<'_, H>, name: &Rc<str>) -> Fallible<Option<H::Value>, H> {
    let (host, scope) = (frame.host(), frame.scope);
    let stored = host.stored_at(scope, name).filter(|_| !flow::hides_output(frame, name));
    Ok(match (stored, host.bound_at(scope, name)) {
        (None, None) => None,
        (stored, bound) if stored > bound => Some(host.stored(scope, name)),
        _ => Some(frame.catch(host.bound(scope, name))?).filter(|value| host.kind(value) != Kind::Null),
    })
}

pub fn resolve<H: Host>(frame: Frame<'_, H>, reference: &Ref) -> Fallible<Option<H::Value>, H> {
    let (found, fields) = match (lookup(frame, &reference.name)?, reference.fields.as_slice()) {
        (None, [step, fields @ ..]) if &*reference.name == "steps" && !fields.is_empty() => {
            (ending::of(frame, step)?, fields)
        }
        (found, fields) => (found, fields),
    };
    match found.map(|value| read_fields(frame, reference, fields, value)).transpose() {
        Err(_) if frame.run.settings.dry_run => Ok(None),
        read => read,
    }
}

/// A template's text, in which a ref that has no value or fails is left out, and not logged.
pub fn silently<H: Host>(frame: Frame<'_, H>, template: &Template) -> String {
    let part = |part: &Part| match part {
        Part::Text(text) => Some(text.to_string()),
        Part::Ref(reference) => frame.host().read(&resolve(frame, reference).ok()??).ok(),
    };
    template.parts.iter().filter_map(part).collect()
}

/// A ref's value. One with no value stays as written.
pub async fn reference<H: Host>(frame: Frame<'_, H>, reference: &Ref) -> Fallible<H::Value, H> {
    match resolve(frame, reference)? {
        Some(value) => Ok(value),
        None => {
            let written = reference.to_string();
            // A dotted form with no source is most likely another tool's template, quoted in a prompt.
            if reference.fields.is_empty() {
                Box::pin(frame.log(&format!("unresolved {written}"))).await;
            }
            Ok(frame.host().text(&written))
        }
    }
}

fn read_fields<H: Host>(
    frame: Frame<'_, H>,
    reference: &Ref,
    fields: &[Rc<str>],
    mut value: H::Value,
) -> Fallible<H::Value, H> {
    let host = frame.host();
    let missing = |problem: String| format!("{reference}: {problem}");
    for (at, field) in fields.iter().enumerate() {
        value = match host.kind(&value) {
            Kind::Text => {
                let text = frame.catch(host.read(&value))?;
                let origin = frame.run.shared.origins.of(&text);
                return parse(frame, json_text::read_fields(&text, origin, &fields[at..]).map_err(missing)?);
            }
            kind => match frame.catch(host.field(&value, &host.constant(field)))? {
                Some(inner) => inner,
                None if kind == Kind::List => return Err(missing(json_text::no_item(field, host.size(&value))).into()),
                None => return Err(missing(json_text::no_field(field, &host.fields(&value))).into()),
            },
        };
    }
    Ok(value)
}

/// The value of some JSON. It stays text if parsing would change how one of its numbers reads.
pub fn parse<H: Host>(frame: Frame<'_, H>, json: &str) -> Fallible<H::Value, H> {
    if json_text::numbers_survive(json) {
        frame.catch(frame.host().parse_json(json))
    } else {
        Ok(frame.host().text(json))
    }
}

pub async fn template<H: Host>(frame: Frame<'_, H>, template: &Template) -> Fallible<H::Value, H> {
    let host = frame.host();
    let (mut text, rest) = match template.parts.as_slice() {
        [Part::Text(first), rest @ ..] => (host.constant(first), rest),
        parts => (host.text(""), parts),
    };
    for part in rest {
        let tail = match part {
            Part::Text(literal) => host.constant(literal),
            Part::Ref(name) => reference(frame, name).await?,
        };
        text = frame.catch(host.append(&text, &tail))?;
    }
    Ok(text)
}

pub async fn text<H: Host>(frame: Frame<'_, H>, source: &Template) -> Fallible<String, H> {
    frame.catch(frame.host().read(&template(frame, source).await?))
}

/// As [`text`], for a setting. One that comes out blank is not set.
pub async fn setting<H: Host>(frame: Frame<'_, H>, source: Option<&Template>) -> Fallible<Option<String>, H> {
    let Some(source) = source else { return Ok(None) };
    Ok(Some(text(frame, source).await?.trim().to_string()).filter(|text| !text.is_empty()))
}

pub async fn quantity<H: Host>(frame: Frame<'_, H>, quantity: &Quantity, field: &str, unit: Unit) -> Fallible<f64, H> {
    match quantity {
        Quantity::Fixed(number) => Ok(*number),
        Quantity::Templated(source) => {
            Ok(unit.read(&text(frame, source).await?).map_err(|problem| format!("\"{field}\" {problem}"))?)
        }
    }
}

pub async fn shape<H: Host>(frame: Frame<'_, H>, source: &Shape) -> Fallible<H::Value, H> {
    let host = frame.host();
    match source {
        Shape::Text(text) => template(frame, text).await,
        Shape::Scalar(data) => Ok(host.data(data)),
        Shape::List(items) => {
            let mut values = Vec::with_capacity(items.len());
            for item in items {
                values.push(Box::pin(shape(frame, item)).await?);
            }
            Ok(host.list(values))
        }
        Shape::Map(entries) => {
            let mut values = Vec::with_capacity(entries.len());
            for (key, item) in entries {
                values.push((key, Box::pin(shape(frame, item)).await?));
            }
            Ok(host.object(values))
        }
    }
}
