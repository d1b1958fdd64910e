use serde::Serialize;
use tsify::Tsify;

use super::names::Kind;
use super::{Editor, field_at};
use crate::describe::survey::{self, Plans};
use crate::plan::reference::in_words;
use crate::plan::table::{self, Field};
use crate::plan::written::{self, Written};
use crate::syntax::lines::TextRange;
use crate::syntax::scalar::print_number;

#[derive(Debug, Serialize, Tsify)]
pub struct Hover {
    pub range: TextRange,
    pub title: String,
    /// Plain text, with `code` in backticks.
    pub text: String,
}

impl Editor<'_> {
    pub fn hover(&self, offset: u32) -> Option<Hover> {
        let hover = |span, title: &str, text| Some(Hover { range: self.lines.range(span), title: title.into(), text });
        if let Some((name, span)) = self.name_at(offset) {
            let giver = self.giver(name, span)?;
            let text = match giver.kind {
                Kind::Step(step) if giver.span == span && giver.file == 0 => self.about_step(step),
                _ if giver.file > 0 => format!("{} It is in `{}`.", giver.about(), self.files.list[giver.file].path),
                _ => giver.about(),
            };
            return hover(span, name, text);
        }
        let (step, entry) = field_at(self.files, self.custom_actions, offset)?;
        if entry.key_span.touches(offset) {
            let field =
                step.map_or(written::find(&[table::FRONT_MATTER], &entry.key), |step| step.field(&entry.key))?;
            return hover(entry.key_span, field.name, about_field(field));
        }
        let action = step?.builtin.filter(|_| entry.key == "action" && entry.node.span.touches(offset))?;
        let fields: Vec<_> = action.fields.iter().map(|field| format!("`{}`", field.name)).collect();
        let fields = if fields.is_empty() { String::new() } else { format!("\n\nFields: {}.", fields.join(", ")) };
        hover(entry.node.span, action.name, format!("{}{fields}", action.help))
    }

    fn about_step(&self, step: Written) -> String {
        let mut text = String::from(step.builtin.map_or("A custom action.", |action| action.help));
        let plans = Plans::of(self.files, self.custom_actions);
        survey::walk(&plans.survey(), &mut |it| {
            if it.file_index == 0 && it.step.span == step.span_of("name") {
                it.worker.iter().for_each(|worker| text += &format!("\n\nIt may use: {}.", worker.summary));
                let calls = it.max_agent_calls.filter(|calls| *calls > 0.0);
                calls
                    .into_iter()
                    .for_each(|calls| text += &format!("\n\nAgent calls: at most {}.", print_number(calls)));
            }
        });
        text
    }
}

fn about_field(field: &Field) -> String {
    let need = match field.or {
        Some(other) => format!(" Required, or `{other}`."),
        None => if field.required { " Required." } else { "" }.into(),
    };
    let refs = if field.templated { " It takes refs." } else { "" };
    format!("{}\n\nType: {}.{need}{refs}", field.help, in_words(field.kind))
}
