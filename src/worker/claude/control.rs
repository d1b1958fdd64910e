//! The lines of claude's control protocol. A body is JSON.

use crate::Json;

pub fn request(id: &Json, body: &str) -> String {
    format!("{{\"type\":\"control_request\",\"request_id\":{id},\"request\":{body}}}\n")
}

pub fn success(id: &Json, body: &str) -> String {
    response(id, &format!(r#""subtype":"success","response":{body}"#))
}

pub fn unanswerable(id: &Json) -> String {
    response(id, r#""subtype":"error","error":"nobody is here to answer""#)
}

fn response(id: &Json, members: &str) -> String {
    format!("{{\"type\":\"control_response\",\"response\":{{\"request_id\":{id},{members}}}}}\n")
}

/// What a hook answers to `deny` a call, or to `ask` about it.
pub fn decision(decision: &str, reason: &str) -> String {
    let reason = Json::from(reason);
    format!(
        r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse","permissionDecision":"{decision}","permissionDecisionReason":{reason}}}}}"#
    )
}
