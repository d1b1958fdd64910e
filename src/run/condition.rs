//! Deciding a condition.

use std::cmp::Ordering;

use super::frame::{Fallible, Frame};
use super::render;
use crate::Json;
use crate::extract::json_text;
use crate::host::{Host, Kind};
use crate::syntax::condition::{Comparison, Condition, Expression};
use crate::syntax::scalar::decimal;

pub async fn holds<H: Host>(frame: Frame<'_, H>, condition: &Condition) -> Fallible<bool, H> {
    if frame.run.settings.dry_run {
        return Ok(true);
    }
    let mut judge = Judge { frame, lenient: condition.lenient, unresolved: Vec::new() };
    let holds = judge.truth(&condition.expression)?;
    for name in judge.unresolved {
        frame.log(&format!("unresolved {name}")).await;
    }
    Ok(holds)
}

struct Judge<'a, H: Host> {
    frame: Frame<'a, H>,
    lenient: bool,
    unresolved: Vec<String>,
}

impl<H: Host> Judge<'_, H> {
    fn truth(&mut self, expression: &Expression) -> Fallible<bool, H> {
        Ok(self.text(expression)?.is_some_and(|text| {
            let is_empty_list =
                || text.trim().starts_with('[') && json_text::items(&text).is_some_and(|items| items.is_empty());
            !matches!(text.as_str(), "" | "false" | "0") && !is_empty_list()
        }))
    }

    /// Every value is compared as its text. None is null.
    fn text(&mut self, expression: &Expression) -> Fallible<Option<String>, H> {
        let holds = match expression {
            Expression::Literal(Json::Null) => return Ok(None),
            Expression::Literal(Json::String(text)) => return Ok(Some(text.clone())),
            Expression::Literal(other) => *other == true,
            Expression::Name(name) => {
                let value = render::resolve(self.frame, name)?;
                // How a step ended is not known until it has, as before a first round.
                if value.is_none() && !self.lenient && !matches!(&*name.name, "steps" | "lastResult") {
                    self.unresolved.push(name.to_string());
                }
                let value = value.filter(|value| self.frame.host().kind(value) != Kind::Null);
                return value.map(|value| self.frame.catch(self.frame.host().read(&value))).transpose();
            }
            Expression::Not(inner) => !self.truth(inner)?,
            Expression::All(parts) => !self.finds(parts, false)?,
            Expression::Any(parts) => self.finds(parts, true)?,
            Expression::Compare(left, comparison, right) => self.compare(left, *comparison, right)?,
        };
        Ok(Some(holds.to_string()))
    }

    /// Stops at the first part that is as wanted.
    fn finds(&mut self, parts: &[Expression], wanted: bool) -> Fallible<bool, H> {
        for part in parts {
            if self.truth(part)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compare(&mut self, left: &Expression, comparison: Comparison, right: &Expression) -> Fallible<bool, H> {
        let host = self.frame.host();
        let (mut a, mut b) = (self.text(left)?, self.text(right)?);
        if self.lenient && b.as_deref() == Some("false") {
            a = a.or(b.clone());
        }
        if let (Expression::Name(word), None, true) = (right, &b, self.lenient) {
            b = Some(word.to_string().trim_matches(['{', '}']).into());
        }
        let (Some(a), Some(b)) = (&a, &b) else {
            return Ok(comparison == if a == b { Comparison::Equal } else { Comparison::NotEqual });
        };
        let ordered = || {
            let shown = |text: &str| Json::from(text.chars().take(40).collect::<String>());
            numbers(a, b).ok_or_else(|| {
                format!("cannot tell which is larger, {} or {}: both must be numbers", shown(a), shown(b))
            })
        };
        Ok(match comparison {
            Comparison::Equal => equal(a, b),
            Comparison::NotEqual => !equal(a, b),
            Comparison::Less => ordered()?.is_lt(),
            Comparison::AtMost => ordered()?.is_le(),
            Comparison::Greater => ordered()?.is_gt(),
            Comparison::AtLeast => ordered()?.is_ge(),
            Comparison::Contains => match json_text::items(a) {
                Some(items) => {
                    items.into_iter().any(|item| equal(&serde_json::from_str(item).unwrap_or(item.to_string()), b))
                }
                None => a.contains(b),
            },
            Comparison::Matches => match host.regex_error(b) {
                Some(why) => return Err(format!("/{b}/ is not a valid regular expression ({why})").into()),
                None => host.regex_matches(b, a),
            },
        })
    }
}

fn equal(a: &str, b: &str) -> bool {
    a == b || numbers(a, b) == Some(Ordering::Equal)
}

/// How two texts compare if both are numbers. Whole numbers compare exactly, as ids are longer than a float holds.
fn numbers(a: &str, b: &str) -> Option<Ordering> {
    if let (Ok(a), Ok(b)) = (a.trim().parse::<i128>(), b.trim().parse::<i128>()) {
        return Some(a.cmp(&b));
    }
    // A hash such as 1234e56 is not a number.
    let number =
        |text: &str| decimal(text.trim()).filter(|_| !text.contains(['e', 'E']) || text.contains(['.', '-', '+']));
    number(a).filter(|n| n.is_finite())?.partial_cmp(&number(b).filter(|n| n.is_finite())?)
}
