//! The jobs that browser steps and `send` turn into.

use serde_json::{Value, json};

use crate::Test;

fn job(step: &str) -> Value {
    let ran = Test::default().run("vars: {n: -40, text: 'a\\nb'}", &format!("## s\n{step}"));
    serde_json::from_str(&ran.logs()[0]).unwrap()
}

#[test]
fn fields_are_resolved_and_defaults_applied() {
    assert_eq!(
        job("action: navigate\nprompt: /{{n}}"),
        json!({"kind": "browser", "action": "navigate", "text": "/-40"})
    );
    assert_eq!(
        job("action: click\nx: 0\ny: '{{n}}'"),
        json!({"kind": "browser", "action": "click", "x": 0.0, "y": -40.0})
    );
    assert_eq!(job("action: scroll"), json!({"kind": "browser", "action": "scroll", "deltaY": 300.0}));
    assert_eq!(job("action: key\nkey: '{{n}}'"), json!({"kind": "browser", "action": "key", "text": "{{n}}"}));
}

#[test]
fn only_a_typed_backslash_n_is_a_newline() {
    let sent = json!({"kind": "send", "text": "1\n2 a\\nb", "channel": "imessage", "to": "+15550100"});
    assert_eq!(job("action: send\nto: +15550100\nmessage: 1\\n2 {{text}}"), sent);
}

#[test]
fn pixels_must_be_numbers() {
    let ran = Test::default().run("vars: {n: far}", "## s\naction: scroll\ndeltaY: '{{n}}'");
    assert_eq!(ran.error(), "\"deltaY\" must be a number, not \"far\"");
}
