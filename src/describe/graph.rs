//! A loop as a Mermaid flowchart.

use super::survey::{DescribedStep, StepGroup};

const LONGEST_LABEL: usize = 60;

pub fn mermaid(steps: &[DescribedStep]) -> String {
    let mut graph = Graph { text: "flowchart TD\n".into(), nodes: 0 };
    graph.sequence(steps, Vec::new());
    graph.text
}

struct Graph {
    text: String,
    nodes: usize,
}

/// A node that leads on to whatever comes next, with the label of that arrow.
type Exit = (usize, &'static str);

impl Graph {
    fn sequence(&mut self, steps: &[DescribedStep], from: Vec<Exit>) -> Vec<Exit> {
        steps.iter().fold(from, |from, step| self.step(step, &from))
    }

    fn step(&mut self, step: &DescribedStep, from: &[Exit]) -> Vec<Exit> {
        self.nodes += 1;
        let id = self.nodes;
        let mut label = format!("{}<br>{}", escape(step.name), escape(step.action));
        step.detail.iter().for_each(|detail| label += &format!(": {}", escape(detail)));
        step.when.iter().for_each(|condition| label += &format!("<br>if {}", escape(condition)));
        let (open, close) = match step.action {
            "if" => ("{", "}"),
            "each" | "while" => ("{{", "}}"),
            "subloop" | "parallel" => ("[[", "]]"),
            _ if step.worker.is_some() => ("(", ")"),
            _ => ("[", "]"),
        };
        self.text += &format!("  s{id}{open}\"{label}\"{close}\n");
        self.arrows(from, id, "-->");

        let mut exits = Vec::new();
        for StepGroup { label, steps } in &step.groups {
            match *label {
                "parallel" => steps.iter().for_each(|branch| exits.append(&mut self.step(branch, &[(id, "")]))),
                "each" | "while" => {
                    let ends = self.sequence(steps, vec![(id, label)]);
                    self.arrows(&ends, id, "-.->");
                    exits.push((id, "done"));
                }
                "subloop" => exits = self.sequence(steps, vec![(id, "")]),
                _ => exits.append(&mut self.sequence(steps, vec![(id, label)])),
            }
        }
        if exits.is_empty() {
            exits.push((id, ""));
        } else if step.action == "if" && step.groups.len() == 1 {
            exits.push((id, "else"));
        }
        exits
    }

    fn arrows(&mut self, from: &[Exit], to: usize, arrow: &str) {
        for (id, label) in from {
            let label = if label.is_empty() { String::new() } else { format!("|{label}|") };
            self.text += &format!("  s{id} {arrow}{label} s{to}\n");
        }
    }
}

/// Mermaid reads quotes, HTML, Markdown and its own directives in a label, so all but plain characters become codes.
fn escape(text: &str) -> String {
    let mut label = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(LONGEST_LABEL) {
        match c {
            _ if c.is_whitespace() || c.is_control() => label.push(' '),
            _ if c.is_ascii_alphanumeric() || !c.is_ascii() || "-.,/=!?'()".contains(c) => label.push(c),
            _ => label += &format!("#{};", u32::from(c)),
        }
    }
    label.extend(chars.next().map(|_| '…'));
    label
}
